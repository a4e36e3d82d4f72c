// Counts each byte value: first within a work-group, by atomics in LDS, and then across all of them.
#define BINS 256

kernel void histogram(global const uchar *bytes, global uint *counts, uint n) {
  local uint own[BINS];
  for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
    own[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < n; i += get_global_size(0))
    atomic_inc(&own[bytes[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
    if (own[bin])
      atomic_add(&counts[bin], own[bin]);
}
