; Scalar selection: each rule fires here.

define i32 @sums(i32 %a, i32 %b) #0 {
  %c = add i32 %a, 5
  %d = xor i32 %c, %b
  %e = add i32 %d, 3000
  %f = or i32 %e, 9
  %g = sub i32 %f, %a
  %h = xor i32 %g, 6
  %i = or i32 %h, %b
  %j = and i32 %i, %c
  %k = add i32 %j, %d
  %l = and i32 %k, 77
  ret i32 %l
}

define void @pointers(ptr %p, ptr %out, i64 %n) #0 {
  %a = getelementptr i8, ptr %p, i64 12
  store volatile ptr %a, ptr %out
  %b = getelementptr i8, ptr %p, i64 -3000
  store volatile ptr %b, ptr %out
  %m = sub i64 0, %n
  %c = getelementptr i8, ptr %p, i64 %m
  store volatile ptr %c, ptr %out
  %d = getelementptr i8, ptr %p, i64 %n
  store volatile ptr %d, ptr %out
  ret void
}

define ptr @aligned(ptr %p, i64 %mask) #0 {
  %a = call ptr @llvm.ptrmask(ptr %p, i64 %mask)
  %b = getelementptr i8, ptr %a, i64 15
  %c = call ptr @llvm.ptrmask(ptr %b, i64 -16)
  ret ptr %c
}

define i64 @fields(i64 %a, i64 %b, i64 %c, i32 %d) #0 {
  %s = lshr i64 %a, 5
  %field = and i64 %s, 1048575
  %low = and i64 %b, 65535
  %high = and i64 %c, -1099511627776
  %wide = zext i32 %d to i64
  %scaled = shl i64 %wide, 3
  %x = xor i64 %field, %low
  %y = xor i64 %high, %scaled
  %z = sub i64 %x, %y
  ret i64 %z
}

define i32 @shifts(i32 %a, i32 %n) #0 {
  %b = shl i32 %a, 3
  %c = ashr i32 %b, %n
  %d = lshr i32 %c, 2
  %e = shl i32 %d, %n
  %f = ashr i32 %e, 4
  %g = lshr i32 %f, %n
  ret i32 %g
}

define i32 @masked_shifts(i32 %a, i32 %n) #0 {
  %m = and i32 %n, 31
  %b = shl i32 %a, %m
  %c = ashr i32 %b, %m
  %d = lshr i32 %c, %m
  ret i32 %d
}

define i16 @narrow_shifts(i16 zeroext %a, i16 %n) #0 {
  %b = lshr i16 %a, 1
  %c = shl i16 %b, %n
  %d = ashr i16 %c, 2
  %e = lshr i16 %d, %n
  %f = ashr i16 %e, %n
  %g = xor i16 %f, %n
  %h = lshr i16 %g, 3
  ret i16 %h
}

define i32 @near_powers(i32 %a, i32 %b) #0 {
  %c = mul i32 %a, 9
  %d = mul i32 %b, 15
  %e = xor i32 %c, %d
  ret i32 %e
}

define i32 @product(i32 %a, i32 %b) #0 {
  %c = mul i32 %a, %b
  ret i32 %c
}

define i64 @unsigned_tenth(i64 %a) #0 {
  %b = udiv i64 %a, 10
  ret i64 %b
}

define i64 @signed_third(i64 %a) #0 {
  %b = sdiv i64 %a, 3
  ret i64 %b
}

define i16 @narrow_fractions(i16 %a, i16 %b) #0 {
  %c = udiv i16 %a, 10
  %d = sdiv i16 %b, 7
  %e = xor i16 %c, %d
  ret i16 %e
}

define i64 @wide_product(i32 %a, i32 %b) #0 {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %z = mul i64 %x, %y
  ret i64 %z
}

define i64 @scaled_count(i32 signext %n) #0 {
  %wide = zext nneg i32 %n to i64
  %bytes = shl i64 %wide, 3
  ret i64 %bytes
}

define { i32, i32, i32, i32 } @quotients(i32 %a, i32 %b, i32 %c) #0 {
  %sd = sdiv i32 %a, %b
  %sr = srem i32 %a, %c
  %ud = udiv i32 %a, %b
  %ur = urem i32 %a, %c
  %1 = insertvalue { i32, i32, i32, i32 } poison, i32 %sd, 0
  %2 = insertvalue { i32, i32, i32, i32 } %1, i32 %sr, 1
  %3 = insertvalue { i32, i32, i32, i32 } %2, i32 %ud, 2
  %4 = insertvalue { i32, i32, i32, i32 } %3, i32 %ur, 3
  ret { i32, i32, i32, i32 } %4
}

define i8 @narrow_quotients(i8 %a, i8 %b, i8 %c) #0 {
  %sd = sdiv i8 %a, %b
  %sr = srem i8 %sd, %c
  %ud = udiv i8 %sr, %b
  %ur = urem i8 %ud, %c
  ret i8 %ur
}

define i32 @choices(i32 %a, i1 %p, i1 %q) #0 {
  %b = call i32 @llvm.abs(i32 %a, i1 false)
  %c = select i1 %p, i32 8, i32 7
  %d = select i1 %q, i32 20, i32 21
  %e = xor i32 %b, %c
  %f = xor i32 %e, %d
  ret i32 %f
}

define void @arithmetic(ptr %out, half %a, half %b) #0 {
  %add = fadd half %a, %b
  store volatile half %add, ptr %out
  %sub = fsub half %a, %b
  store volatile half %sub, ptr %out
  %mul = fmul half %a, %b
  store volatile half %mul, ptr %out
  %div = fdiv half %a, %b
  store volatile half %div, ptr %out
  %root = call half @llvm.sqrt(half %a)
  store volatile half %root, ptr %out
  %neg = fneg half %a
  store volatile half %neg, ptr %out
  %abs = call half @llvm.fabs(half %a)
  store volatile half %abs, ptr %out
  %sign = call half @llvm.copysign(half %a, half %b)
  store volatile half %sign, ptr %out
  %quiet = call half @llvm.canonicalize(half %a)
  store volatile half %quiet, ptr %out
  ret void
}

define void @contractions(ptr %out, float %a, float %b, float %c) #0 {
  %ab = fmul contract float %a, %b
  %sum = fadd contract float %ab, %c
  store volatile float %sum, ptr %out
  %ac = fmul contract float %a, %c
  %less = fsub contract float %ac, %b
  store volatile float %less, ptr %out
  %bc = fmul contract float %b, %c
  %from = fsub contract float %a, %bc
  store volatile float %from, ptr %out
  ret void
}

define void @fused(ptr %out, float %a, float %b, float %c) #0 {
  %na = fneg float %a
  %nc = fneg float %c
  %fma0 = call float @llvm.fma(float %a, float %b, float %c)
  store volatile float %fma0, ptr %out
  %fma1 = call float @llvm.fma(float %na, float %b, float %c)
  store volatile float %fma1, ptr %out
  %fma2 = call float @llvm.fma(float %a, float %b, float %nc)
  store volatile float %fma2, ptr %out
  %fma3 = call float @llvm.fma(float %na, float %b, float %nc)
  store volatile float %fma3, ptr %out
  %fmuladd0 = call float @llvm.fmuladd(float %a, float %b, float %c)
  store volatile float %fmuladd0, ptr %out
  %fmuladd1 = call float @llvm.fmuladd(float %na, float %b, float %c)
  store volatile float %fmuladd1, ptr %out
  %fmuladd2 = call float @llvm.fmuladd(float %a, float %b, float %nc)
  store volatile float %fmuladd2, ptr %out
  %fmuladd3 = call float @llvm.fmuladd(float %na, float %b, float %nc)
  store volatile float %fmuladd3, ptr %out
  ret void
}

define void @extremes(ptr %out, half %a, half %b) #0 {
  %minnum = call half @llvm.minnum(half %a, half %b)
  store volatile half %minnum, ptr %out
  %maxnum = call half @llvm.maxnum(half %a, half %b)
  store volatile half %maxnum, ptr %out
  %minimumnum = call half @llvm.minimumnum(half %a, half %b)
  store volatile half %minimumnum, ptr %out
  %maximumnum = call half @llvm.maximumnum(half %a, half %b)
  store volatile half %maximumnum, ptr %out
  %minimum = call half @llvm.minimum(half %a, half %b)
  store volatile half %minimum, ptr %out
  %maximum = call half @llvm.maximum(half %a, half %b)
  store volatile half %maximum, ptr %out
  %min = call nnan half @llvm.minimum(half %b, half 1.0)
  store volatile half %min, ptr %out
  %max = call nnan half @llvm.maximum(half %b, half 1.0)
  store volatile half %max, ptr %out
  ret void
}

define void @compares(ptr %out, half %a, half %b) #0 {
  %oeq = fcmp oeq half %a, %b
  store volatile i1 %oeq, ptr %out
  %une = fcmp une half %a, %b
  store volatile i1 %une, ptr %out
  %olt = fcmp olt half %a, %b
  store volatile i1 %olt, ptr %out
  %uge = fcmp uge half %a, %b
  store volatile i1 %uge, ptr %out
  %ole = fcmp ole half %a, %b
  store volatile i1 %ole, ptr %out
  %ugt = fcmp ugt half %a, %b
  store volatile i1 %ugt, ptr %out
  %ogt = fcmp ogt half %a, %b
  store volatile i1 %ogt, ptr %out
  %ule = fcmp ule half %a, %b
  store volatile i1 %ule, ptr %out
  %oge = fcmp oge half %a, %b
  store volatile i1 %oge, ptr %out
  %ult = fcmp ult half %a, %b
  store volatile i1 %ult, ptr %out
  %one = fcmp one half %a, %b
  store volatile i1 %one, ptr %out
  %ueq = fcmp ueq half %a, %b
  store volatile i1 %ueq, ptr %out
  %ord = fcmp ord half %a, %b
  store volatile i1 %ord, ptr %out
  %uno = fcmp uno half %a, %b
  store volatile i1 %uno, ptr %out
  %number = fcmp ord half %a, %a
  store volatile i1 %number, ptr %out
  %nan = fcmp uno half %b, %b
  store volatile i1 %nan, ptr %out
  %class = call i1 @llvm.is.fpclass(half %a, i32 265)
  store volatile i1 %class, ptr %out
  ret void
}

define void @conversions(ptr %out, half %a, float %b, i32 %n, i8 %m) #0 {
  %wide = fpext half %a to float
  store volatile float %wide, ptr %out
  %narrow = fptrunc float %b to half
  store volatile half %narrow, ptr %out
  %sn = sitofp i32 %n to float
  store volatile float %sn, ptr %out
  %sm = sitofp i8 %m to float
  store volatile float %sm, ptr %out
  %un = uitofp i32 %n to float
  store volatile float %un, ptr %out
  %um = uitofp i8 %m to float
  store volatile float %um, ptr %out
  %tos = fptosi half %a to i32
  store volatile i32 %tos, ptr %out
  %tou = fptoui half %a to i32
  store volatile i32 %tou, ptr %out
  %sati32 = call i32 @llvm.fptosi.sat(half %a)
  store volatile i32 %sati32, ptr %out
  %sati8 = call i8 @llvm.fptosi.sat(half %a)
  store volatile i8 %sati8, ptr %out
  %uati32 = call i32 @llvm.fptoui.sat(half %a)
  store volatile i32 %uati32, ptr %out
  %uati8 = call i8 @llvm.fptoui.sat(half %a)
  store volatile i8 %uati8, ptr %out
  %lrint = call i32 @llvm.lrint(half %a)
  store volatile i32 %lrint, ptr %out
  %lround = call i32 @llvm.lround(half %a)
  store volatile i32 %lround, ptr %out
  ret void
}

define void @roundings(ptr %out, half %a) #0 {
  %roundeven = call half @llvm.roundeven(half %a)
  store volatile half %roundeven, ptr %out
  %trunc = call half @llvm.trunc(half %a)
  store volatile half %trunc, ptr %out
  %floor = call half @llvm.floor(half %a)
  store volatile half %floor, ptr %out
  %ceil = call half @llvm.ceil(half %a)
  store volatile half %ceil, ptr %out
  %round = call half @llvm.round(half %a)
  store volatile half %round, ptr %out
  %rint = call half @llvm.rint(half %a)
  store volatile half %rint, ptr %out
  %nearbyint = call half @llvm.nearbyint(half %a)
  store volatile half %nearbyint, ptr %out
  ret void
}

attributes #0 = { "target-features"="+m,+d,+zfh" }
