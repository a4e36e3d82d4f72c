; Vector patterns whose rules need more around them than a random instance has.

define <2 x i8> @clip_high_first(<2 x i32> %x) {
  %high = call <2 x i32> @llvm.smin(<2 x i32> %x, <2 x i32> splat (i32 127))
  %low = call <2 x i32> @llvm.smax(<2 x i32> %high, <2 x i32> splat (i32 -128))
  %r = trunc <2 x i32> %low to <2 x i8>
  ret <2 x i8> %r
}

define <2 x i8> @high_halves(<2 x i8> %a, <2 x i8> %b, <2 x i8> %c) {
  %x = sext <2 x i8> %a to <2 x i16>
  %y = sext <2 x i8> %b to <2 x i16>
  %z = sext <2 x i8> %c to <2 x i16>
  %p = mul <2 x i16> %x, %y
  %q = mul <2 x i16> %x, %z
  %p.high = lshr <2 x i16> %p, splat (i16 8)
  %q.high = ashr <2 x i16> %q, splat (i16 8)
  %s = trunc <2 x i16> %p.high to <2 x i8>
  %t = trunc <2 x i16> %q.high to <2 x i8>
  %r = xor <2 x i8> %s, %t
  ret <2 x i8> %r
}

define <2 x i8> @no_length(<2 x i8> %a, <2 x i1> %m) {
  %r = call <2 x i8> @llvm.vp.add(<2 x i8> %a, <2 x i8> %a, <2 x i1> %m, i32 0)
  ret <2 x i8> %r
}

define <2 x i8> @no_mask(<2 x i8> %a, i32 %n) {
  %r = call <2 x i8> @llvm.vp.add(<2 x i8> %a, <2 x i8> %a, <2 x i1> zeroinitializer, i32 %n)
  ret <2 x i8> %r
}

define <2 x i16> @widening_sums(<2 x i8> %a, <2 x i8> %b, <2 x i16> %c) {
  %as = sext <2 x i8> %a to <2 x i16>
  %bs = sext <2 x i8> %b to <2 x i16>
  %au = zext <2 x i8> %a to <2 x i16>
  %bu = zext <2 x i8> %b to <2 x i16>
  %signed = mul <2 x i16> %as, %bs
  %unsigned = mul <2 x i16> %au, %bu
  %mixed = mul <2 x i16> %as, %bu
  %one = add <2 x i16> %c, %signed
  %two = add <2 x i16> %one, %unsigned
  %r = add <2 x i16> %two, %mixed
  ret <2 x i16> %r
}

define <2 x double> @widening_fma(<2 x float> %a, <2 x float> %b, <2 x double> %c) {
  %x = fpext <2 x float> %a to <2 x double>
  %y = fpext <2 x float> %b to <2 x double>
  %r = call <2 x double> @llvm.fma(<2 x double> %x, <2 x double> %y, <2 x double> %c)
  ret <2 x double> %r
}

define <4 x i16> @high_half_by_lshr(<4 x i16> %a, <4 x i16> %b) {
  %x = zext <4 x i16> %a to <4 x i32>
  %y = zext <4 x i16> %b to <4 x i32>
  %product = mul <4 x i32> %x, %y
  %high = lshr <4 x i32> %product, splat (i32 16)
  %r = trunc <4 x i32> %high to <4 x i16>
  ret <4 x i16> %r
}

define <4 x i16> @high_half_by_ashr(<4 x i16> %a, <4 x i16> %b) {
  %x = zext <4 x i16> %a to <4 x i32>
  %y = zext <4 x i16> %b to <4 x i32>
  %product = mul <4 x i32> %x, %y
  %high = ashr <4 x i32> %product, splat (i32 16)
  %r = trunc <4 x i32> %high to <4 x i16>
  ret <4 x i16> %r
}
