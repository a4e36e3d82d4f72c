; y[i] += a * x[i], with one work-item for each element and work-groups of up to 64.
define amdgpu_kernel void @saxpy(float %a, ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 64
  %index = add i32 %first, %item
  %i = zext i32 %index to i64
  %x.at = getelementptr float, ptr addrspace(1) %x, i64 %i
  %y.at = getelementptr float, ptr addrspace(1) %y, i64 %i
  %xi = load float, ptr addrspace(1) %x.at
  %yi = load float, ptr addrspace(1) %y.at
  %sum = call float @llvm.fma.f32(float %a, float %xi, float %yi)
  store float %sum, ptr addrspace(1) %y.at
  ret void
}
