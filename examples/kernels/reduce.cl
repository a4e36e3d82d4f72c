// One sum for each work-group, by a tree in LDS that the launch provides. The group's size is a power of two.
kernel void reduce(global const float *values, global float *sums, local float *partial, uint n) {
  uint item = get_local_id(0);
  float sum = 0;
  for (uint i = get_global_id(0); i < n; i += get_global_size(0))
    sum += values[i];
  partial[item] = sum;
  for (uint width = get_local_size(0) / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < width)
      partial[item] += partial[item + width];
  }
  if (item == 0)
    sums[get_group_id(0)] = partial[0];
}
