// The median of a sliding window, by an insertion sort of a private array in a function that is really called.
#define MOST 31

static __attribute__((noinline)) void sort(int *keys, int count) {
  for (int i = 1; i < count; i++) {
    int key = keys[i], j = i;
    for (; j > 0 && keys[j - 1] > key; j--)
      keys[j] = keys[j - 1];
    keys[j] = key;
  }
}

kernel void median(global const int *in, global int *out, int window) {
  int keys[MOST];
  for (int i = 0; i < window; i++)
    keys[i] = in[get_global_id(0) + i];
  sort(keys, window);
  out[get_global_id(0)] = keys[window / 2];
}
