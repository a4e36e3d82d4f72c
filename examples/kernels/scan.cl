// The exclusive prefix sums of each block of 2 * ITEMS numbers: a sweep up a tree, and one down.
#define ITEMS 128

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void scan(global const int *values, global int *sums) {
  local int tree[2 * ITEMS];
  uint item = get_local_id(0), first = get_group_id(0) * 2 * ITEMS + 2 * item;
  tree[2 * item] = values[first];
  tree[2 * item + 1] = values[first + 1];
  for (uint step = 1; step <= ITEMS; step *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint right = 2 * step * (item + 1) - 1;
    if (right < 2 * ITEMS)
      tree[right] += tree[right - step];
  }
  if (item == 0)
    tree[2 * ITEMS - 1] = 0;
  for (uint step = ITEMS; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint right = 2 * step * (item + 1) - 1;
    if (right < 2 * ITEMS) {
      int left = tree[right - step];
      tree[right - step] = tree[right];
      tree[right] += left;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  sums[first] = tree[2 * item];
  sums[first + 1] = tree[2 * item + 1];
}
