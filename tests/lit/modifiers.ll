; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs < %s | FileCheck %s

; CHECK-LABEL: minus_magnitude:
; CHECK: v_mul_f16_e64 v0, {{v0, -\|v1\||-\|v1\|, v0}}
; CHECK-NEXT: s_setpc_b64
define half @minus_magnitude(half %x, half %y) {
  %magnitude = call half @llvm.fabs.f16(half %y)
  %minus = fneg half %magnitude
  %product = fmul half %x, %minus
  ret half %product
}

; CHECK-LABEL: both_signs_at_once:
; CHECK: v_or_b32_e32 v0, 0x80008000, v0
; CHECK-NEXT: s_setpc_b64
define <2 x half> @both_signs_at_once(<2 x half> %x) {
  %magnitude = call <2 x half> @llvm.fabs.v2f16(<2 x half> %x)
  %minus = fneg <2 x half> %magnitude
  ret <2 x half> %minus
}
