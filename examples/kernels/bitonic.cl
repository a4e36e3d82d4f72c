// Sorts each work-group's keys in LDS. The group's size is a power of two.
kernel void bitonic(global int *keys, local int *shared) {
  uint item = get_local_id(0), size = get_local_size(0);
  shared[item] = keys[get_global_id(0)];
  for (uint run = 2; run <= size; run *= 2)
    for (uint distance = run / 2; distance > 0; distance /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint partner = item ^ distance;
      if (partner > item) {
        int mine = shared[item], theirs = shared[partner];
        if ((mine > theirs) == ((item & run) == 0)) {
          shared[item] = theirs;
          shared[partner] = mine;
        }
      }
    }
  barrier(CLK_LOCAL_MEM_FENCE);
  keys[get_global_id(0)] = shared[item];
}
