; RUN: llc -mtriple=riscv64 -mattr=+v -verify-machineinstrs < %s | FileCheck %s
; RUN: llc -mtriple=riscv32 -mattr=+v -verify-machineinstrs < %s | FileCheck %s

; The length reaches the plain multiply, and an addition that cannot trap needs no mask.
; CHECK-LABEL: scaled_sum:
; CHECK: vsetvli zero, a0, e32, m2, ta, ma
; CHECK-NEXT: vmadd.vv v8, v8, v10{{$}}
; CHECK-NEXT: ret
define <vscale x 4 x i32> @scaled_sum(<vscale x 4 x i32> %a, <vscale x 4 x i32> %b, <vscale x 4 x i1> %m, i32 zeroext %n) {
  %square = mul <vscale x 4 x i32> %a, %a
  %sum = call <vscale x 4 x i32> @llvm.vp.add(<vscale x 4 x i32> %square, <vscale x 4 x i32> %b, <vscale x 4 x i1> %m, i32 %n)
  ret <vscale x 4 x i32> %sum
}
