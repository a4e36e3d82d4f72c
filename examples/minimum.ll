; The lesser of each pair among the first %length lanes. A NaN in either gives NaN, and -0 is less than 0.
define <4 x half> @minimum(<4 x half> %a, <4 x half> %b, i32 zeroext %length) {
  %least = call <4 x half> @llvm.vp.minimum.v4f16(<4 x half> %a, <4 x half> %b, <4 x i1> splat (i1 true), i32 %length)
  ret <4 x half> %least
}
