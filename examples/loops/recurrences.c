// Each step depends on the one before.
#include <stddef.h>
#include <stdint.h>

void differences(size_t n, const int32_t *restrict in, int32_t *restrict out) {
  int32_t previous = 0;
  for (size_t i = 0; i < n; i++) {
    out[i] = in[i] - previous;
    previous = in[i];
  }
}

void prefix_sums(size_t n, const uint32_t *restrict in, uint32_t *restrict out) {
  uint32_t sum = 0;
  for (size_t i = 0; i < n; i++) out[i] = sum += in[i];
}

void horner(size_t n, const double *restrict x, double *restrict y) {
  for (size_t i = 0; i < n; i++) y[i] = ((0.3 * x[i] + 1.7) * x[i] - 2.5) * x[i] + 1;
}
