; Each function is checked against its meaning on every GPU. A line `; GPU: ...` before it lists the instructions that
; it must become there, apart from waits and the return. `*` stands for every GPU.

; *: v_fma_f32
define float @signs_are_modifiers(float %x, float %y, float %z) {
  %a = call float @llvm.fabs(float %x)
  %n = fneg float %a
  %m = fneg float %z
  %r = call float @llvm.fma(float %n, float %y, float %m)
  ret float %r
}

; *: v_mul_f64
define double @sign_moves_into_a_product(double %x, double %y) {
  %p = fmul double %x, %y
  %r = fneg double %p
  ret double %r
}

; gfx900: v_xor_b32 v_pk_add_u16
define <2 x i16> @integers_have_no_sign_modifier(<2 x half> %x, <2 x i16> %y) {
  %n = fneg <2 x half> %x
  %b = bitcast <2 x half> %n to <2 x i16>
  %r = add <2 x i16> %b, %y
  ret <2 x i16> %r
}

; gfx900: v_pk_mul_f16
define <2 x half> @halves_are_swizzled(<2 x half> %x, <2 x half> %y) {
  %n = fneg <2 x half> %x
  %s = shufflevector <2 x half> %n, <2 x half> %x, <2 x i32> <i32 1, i32 2>
  %t = shufflevector <2 x half> %y, <2 x half> poison, <2 x i32> <i32 1, i32 1>
  %r = fmul <2 x half> %s, %t
  ret <2 x half> %r
}

define <2 x i16> @packed_constants(<2 x i16> %x) {
  %a = add <2 x i16> %x, <i16 -1, i16 0>
  %b = mul <2 x i16> %a, <i16 -3, i16 -3>
  %c = sub <2 x i16> <i16 5, i16 0>, %b
  %d = call <2 x i16> @llvm.smin(<2 x i16> %c, <2 x i16> <i16 15360, i16 15360>)
  %e = call <2 x i16> @llvm.umax(<2 x i16> %d, <2 x i16> <i16 0, i16 7>)
  ret <2 x i16> %e
}

; fiji: v_add_f16 v_add_f16_sdwa
define <2 x half> @high_half_is_written_in_place(i32 %unused, <2 x half> %x, <2 x half> %y) {
  %r = fadd <2 x half> %x, %y
  ret <2 x half> %r
}

; fiji: v_add_u32_sdwa
; gfx900: v_add_u32_sdwa
define i32 @bytes_are_selected(i32 %x, i32 %y) {
  %s = lshr i32 %x, 8
  %a = and i32 %s, 255
  %b = ashr i32 %y, 16
  %r = add i32 %a, %b
  ret i32 %r
}

; fiji: v_mul_f16
define i32 @high_half_is_known_clear(half %x, half %y) {
  %p = fmul half %x, %y
  %b = bitcast half %p to i16
  %r = zext i16 %b to i32
  ret i32 %r
}

; gfx900: v_fma_f16 v_and_b32
define i32 @high_half_is_kept(half %x, half %y, half %z) {
  %p = call half @llvm.fma(half %x, half %y, half %z)
  %b = bitcast half %p to i16
  %r = zext i16 %b to i32
  ret i32 %r
}

; *: v_alignbit_b32
define i32 @funnel(i32 %x, i32 %y) {
  %a = lshr i32 %x, 7
  %b = shl i32 %y, 25
  %r = or i32 %a, %b
  ret i32 %r
}

; fiji: s_mov_b32 v_perm_b32
define i32 @permute(i32 %x, i32 %y) {
  %a = bitcast i32 %x to <4 x i8>
  %b = bitcast i32 %y to <4 x i8>
  %s = shufflevector <4 x i8> %a, <4 x i8> %b, <4 x i32> <i32 6, i32 0, i32 7, i32 1>
  %r = bitcast <4 x i8> %s to i32
  ret i32 %r
}

; *: v_bfi_b32
define i32 @bitwise_choice(i32 %x, i32 %y, i32 %z) {
  %a = xor i32 %y, %z
  %b = and i32 %a, %x
  %r = xor i32 %b, %z
  ret i32 %r
}

; *: v_mad_u32_u24
define i32 @short_product(i32 %x, i32 %y, i32 %z) {
  %a = and i32 %x, 16777215
  %b = and i32 %y, 16777215
  %p = mul i32 %a, %b
  %r = add i32 %p, %z
  ret i32 %r
}

; gfx900: v_lshrrev_b32 v_lshrrev_b32 v_mul_hi_i32_i24 v_mul_i32_i24
define i64 @short_factors_take_two_fast_instructions(i32 %x, i32 %y) {
  %x24 = ashr i32 %x, 8
  %y24 = ashr i32 %y, 8
  %a = sext i32 %x24 to i64
  %b = sext i32 %y24 to i64
  %p = mul i64 %a, %b
  ret i64 %p
}

; fiji: v_mad_i64_i32
define i64 @long_product(i32 %x, i32 %y, i64 %z) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %p = mul i64 %a, %b
  %r = add i64 %p, %z
  ret i64 %r
}

define i64 @high_product(i64 %x) {
  %r = udiv i64 %x, 1000000007
  ret i64 %r
}

; *: v_med3_i32
define i32 @bounds(i32 %x) {
  %a = call i32 @llvm.smax(i32 %x, i32 -5)
  %r = call i32 @llvm.smin(i32 %a, i32 17)
  ret i32 %r
}

; *: v_max_i32 v_min_i32
define i32 @crossed_bounds(i32 %x) {
  %a = call i32 @llvm.smax(i32 %x, i32 17)
  %r = call i32 @llvm.smin(i32 %a, i32 -5)
  ret i32 %r
}

; *: v_add_f32
define float @clamp(float %x, float %y) {
  %s = fadd float %x, %y
  %a = call float @llvm.maxnum(float %s, float 0.0)
  %r = call float @llvm.minnum(float %a, float 1.0)
  ret float %r
}

; *: v_mul_f32 v_add_f32
define float @denormals_forbid_mad(float %x, float %y, float %z) {
  %p = fmul float %x, %y
  %r = fadd float %p, %z
  ret float %r
}

; *: v_madak_f32
define float @flushed_mad(float %x, float %y) "denormal-fp-math-f32"="preserve-sign" {
  %p = fmul float %x, %y
  %r = fadd float %p, 10.0
  ret float %r
}

; gfx900: v_mad_mix_f32
define float @mixed(half %x, <2 x half> %y, float %z) "denormal-fp-math-f32"="preserve-sign" {
  %n = fneg half %x
  %h = extractelement <2 x half> %y, i32 1
  %a = fpext half %n to float
  %b = fpext half %h to float
  %r = call float @llvm.fmuladd(float %a, float %b, float %z)
  ret float %r
}

; gfx900: v_mad_mixlo_f16
define half @mixed_to_half(half %x, half %y, float %z) "denormal-fp-math-f32"="preserve-sign" {
  %a = fpext half %x to float
  %b = fpext half %y to float
  %s = call float @llvm.fmuladd(float %a, float %b, float %z)
  %r = fptrunc float %s to half
  ret half %r
}

; *: v_bfe_u32
define i32 @uniform_field_lands_in_a_vgpr(i32 inreg %x) {
  %s = lshr i32 %x, 3
  %r = and i32 %s, 1023
  ret i32 %r
}

; *: s_load_dwordx4 s_and_b64 v_mov_b32 v_mov_b32
define i64 @uniform_pair(ptr addrspace(4) inreg %p) {
  %q = getelementptr i64, ptr addrspace(4) %p, i32 1
  %x = load i64, ptr addrspace(4) %p
  %y = load i64, ptr addrspace(4) %q
  %r = and i64 %x, %y
  ret i64 %r
}

define i32 @scc_survives_other_writers(i32 inreg %x, i32 inreg %y, i64 inreg %z, i64 inreg %w) {
  %c = icmp ult i32 %x, %y
  %d = icmp sgt i64 %z, %w
  %o = call { i32, i1 } @llvm.uadd.with.overflow(i32 %x, i32 %y)
  %s = extractvalue { i32, i1 } %o, 0
  %e = extractvalue { i32, i1 } %o, 1
  %t = xor i32 %s, 77
  %a = select i1 %c, i32 %t, i32 %y
  %u = add i32 %a, %x
  %b = select i1 %d, i32 %u, i32 %s
  %f = select i1 %e, i32 %b, i32 %t
  %r = select i1 %c, i32 %f, i32 %u
  ret i32 %r
}

define i32 @lanes_by_index(<5 x i32> %v, i32 %i, i32 inreg %j, i32 %x) {
  %w = insertelement <5 x i32> %v, i32 %x, i32 %j
  %r = extractelement <5 x i32> %w, i32 %i
  ret i32 %r
}

; gfx900: global_load_sbyte
define i32 @narrowed_load(ptr addrspace(1) %p) {
  %w = load i32, ptr addrspace(1) %p
  %r = ashr i32 %w, 24
  ret i32 %r
}

; gfx900: global_load_dword v_ashrrev_i32
define i32 @volatile_load_stays_whole(ptr addrspace(1) %p) {
  %w = load volatile i32, ptr addrspace(1) %p
  %r = ashr i32 %w, 24
  ret i32 %r
}

; gfx900: global_load_dwordx2 global_store_dwordx2
define void @neighbours(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %p1 = getelementptr i32, ptr addrspace(1) %p, i32 1
  %q1 = getelementptr i32, ptr addrspace(1) %q, i32 1
  %b = load i32, ptr addrspace(1) %p1
  %a = load i32, ptr addrspace(1) %p
  store i32 %b, ptr addrspace(1) %q1
  store i32 %a, ptr addrspace(1) %q
  ret void
}

; gfx900: global_load_dword global_store_dword global_load_dword global_store_dword
define void @neighbours_that_may_overlap(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %p1 = getelementptr i32, ptr addrspace(1) %p, i32 1
  %q1 = getelementptr i32, ptr addrspace(1) %q, i32 1
  %a = load i32, ptr addrspace(1) %p
  store i32 %a, ptr addrspace(1) %q
  %b = load i32, ptr addrspace(1) %p1
  store i32 %b, ptr addrspace(1) %q1
  ret void
}

define i16 @stored_bytes_are_read_back(ptr addrspace(1) %p, i32 %x, i8 %y) {
  %p1 = getelementptr i8, ptr addrspace(1) %p, i32 1
  %p2 = getelementptr i8, ptr addrspace(1) %p, i32 2
  store i32 %x, ptr addrspace(1) %p
  %a = load i16, ptr addrspace(1) %p2
  store i8 %y, ptr addrspace(1) %p1
  %b = load i16, ptr addrspace(1) %p
  %r = add i16 %a, %b
  ret i16 %r
}

; gfx900: global_store_short_d16_hi
define void @high_half_is_stored(ptr addrspace(1) %p, <2 x i16> %x) {
  %h = extractelement <2 x i16> %x, i32 1
  store i16 %h, ptr addrspace(1) %p
  ret void
}

; gfx900: ds_read2st64_b32 v_add_f32
define float @lds_pair(ptr addrspace(3) %p) {
  %q = getelementptr inbounds float, ptr addrspace(3) %p, i32 1024
  %a = load float, ptr addrspace(3) %p
  %b = load float, ptr addrspace(3) %q
  %r = fadd float %a, %b
  ret float %r
}
