// The softmax of each row of a matrix of halves, one work-group to a row.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ITEMS 64

static float across_group(local float *shared, float value, bool is_maximum) {
  uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[item] = value;
  for (uint width = ITEMS / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < width)
      shared[item] = is_maximum ? fmax(shared[item], shared[item + width]) : shared[item] + shared[item + width];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared[0];
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void softmax(global const half *in, global half *out, uint width) {
  local float shared[ITEMS];
  in += get_group_id(0) * width;
  out += get_group_id(0) * width;
  half largest = -INFINITY;
  for (uint i = get_local_id(0); i < width; i += ITEMS)
    largest = fmax(largest, in[i]);
  largest = across_group(shared, largest, true);
  float sum = 0;
  for (uint i = get_local_id(0); i < width; i += ITEMS)
    sum += exp(in[i] - largest);
  half scale = 1 / across_group(shared, sum, false);
  for (uint i = get_local_id(0); i < width; i += ITEMS)
    out[i] = exp(in[i] - largest) * scale;
}
