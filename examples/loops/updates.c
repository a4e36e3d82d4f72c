// Conditional and indirect reads and writes.
#include <stddef.h>
#include <stdint.h>

void leaky_relu(size_t n, float *x) {
  for (size_t i = 0; i < n; i++) x[i] = x[i] > 0 ? x[i] : 0.125f * x[i];
}

void divide_where_nonzero(size_t n, const int32_t *restrict divisors, int32_t *restrict x) {
  for (size_t i = 0; i < n; i++)
    if (divisors[i]) x[i] /= divisors[i];
}

void look_up(size_t n, const uint8_t *restrict keys, const float *restrict table, float *restrict out) {
  for (size_t i = 0; i < n; i++) out[i] = table[keys[i]];
}

void scatter(size_t n, const int32_t *restrict places, const int64_t *restrict in, int64_t *restrict out) {
  for (size_t i = 0; i < n; i++) out[places[i] & 255] = in[i];
}

void histogram(size_t n, const uint8_t *restrict bytes, uint32_t *restrict counts) {
  for (size_t i = 0; i < n; i++) counts[bytes[i]]++;
}

void reverse(size_t n, const int32_t *restrict in, int32_t *restrict out) {
  for (size_t i = 0; i < n; i++) out[i] = in[n - 1 - i];
}

void ramp(int n, int32_t start, int32_t step, int32_t *out) {
  for (int i = 0; i < n; i++) out[i] = start + i * step;
}
