// Loops inside loops.
#include <stddef.h>
#include <stdint.h>

void sgemv(size_t rows, size_t columns, const float *restrict a, const float *restrict x, float *restrict y) {
#pragma clang fp reassociate(on)
  for (size_t i = 0; i < rows; i++) {
    float sum = 0;
    for (size_t j = 0; j < columns; j++) sum += a[i * columns + j] * x[j];
    y[i] = sum;
  }
}

void dgemm(size_t n, const double *restrict a, const double *restrict b, double *restrict c) {
  for (size_t i = 0; i < n; i++)
    for (size_t k = 0; k < n; k++)
      for (size_t j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void transpose(size_t rows, const int32_t (*restrict in)[8], int32_t (*restrict out)[64]) {
  for (size_t j = 0; j < 8; j++)
    for (size_t i = 0; i < rows; i++) out[j][i] = in[i][j];
}

void fir(size_t n, size_t taps, const int16_t *restrict x, const int16_t *restrict h, int32_t *restrict y) {
  for (size_t i = 0; i < n; i++) {
    int32_t sum = 0;
    for (size_t k = 0; k < taps; k++) sum += x[i + k] * h[k];
    y[i] = sum;
  }
}
