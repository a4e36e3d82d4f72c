; Operations across lanes, which have no generic MIR that llc reads.

define <4 x i32> @splat_and_step(i32 %x) {
  %one = insertelement <4 x i32> poison, i32 %x, i32 0
  %all = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %steps = call <4 x i32> @llvm.stepvector()
  %r = add <4 x i32> %all, %steps
  ret <4 x i32> %r
}

define <3 x i16> @interleave(<3 x i16> %x, <3 x i16> %y) {
  %both = call <6 x i16> @llvm.vector.interleave2(<3 x i16> %x, <3 x i16> %y)
  %back = call <6 x i16> @llvm.vector.reverse(<6 x i16> %both)
  %pair = call { <3 x i16>, <3 x i16> } @llvm.vector.deinterleave2(<6 x i16> %back)
  %r = extractvalue { <3 x i16>, <3 x i16> } %pair, 1
  ret <3 x i16> %r
}

define <4 x i8> @splice(<4 x i8> %x, <4 x i8> %y, i32 %n, i32 %m) {
  %r = call <4 x i8> @llvm.experimental.vp.splice(<4 x i8> %x, <4 x i8> %y, i32 -1, <4 x i1> splat (i1 true), i32 %n, i32 %m)
  ret <4 x i8> %r
}

define <3 x i32> @compress(<3 x i32> %x, <3 x i1> %mask, <3 x i32> %rest) {
  %r = call <3 x i32> @llvm.experimental.vector.compress(<3 x i32> %x, <3 x i1> %mask, <3 x i32> %rest)
  ret <3 x i32> %r
}

define <4 x i32> @merge(<4 x i32> %x, <4 x i32> %y, i32 %base, i32 %count, i32 %n) {
  %mask = call <4 x i1> @llvm.get.active.lane.mask(i32 %base, i32 %count)
  %sum = call <4 x i32> @llvm.vp.add(<4 x i32> %x, <4 x i32> %y, <4 x i1> %mask, i32 %n)
  %r = call <4 x i32> @llvm.vp.merge(<4 x i1> %mask, <4 x i32> %sum, <4 x i32> %y, i32 %n)
  ret <4 x i32> %r
}

define i16 @least(<8 x i16> %x) {
  %r = call i16 @llvm.vector.reduce.smin(<8 x i16> %x)
  ret i16 %r
}

define float @greatest(<3 x float> %x) {
  %r = call float @llvm.vector.reduce.fmaximum(<3 x float> %x)
  ret float %r
}

define i32 @first(<4 x i1> %x) {
  %r = call i32 @llvm.experimental.cttz.elts(<4 x i1> %x, i1 false)
  ret i32 %r
}

define void @masked_copy(ptr addrspace(1) %from, ptr addrspace(1) %to, <2 x i1> %mask, i32 %n) {
  %x = call <2 x i16> @llvm.vp.load(ptr addrspace(1) %from, <2 x i1> %mask, i32 %n)
  call void @llvm.vp.store(<2 x i16> %x, ptr addrspace(1) %to, <2 x i1> %mask, i32 %n)
  ret void
}

define bfloat @bfloat(i32 %n, bfloat %x, double %y) {
  %a = sitofp i32 %n to bfloat
  %b = fptrunc double %y to bfloat
  %r = call bfloat @llvm.fma(bfloat %a, bfloat %x, bfloat %b)
  ret bfloat %r
}
