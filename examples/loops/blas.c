// Dense linear algebra.
#include <stddef.h>

void saxpy(size_t n, float a, const float *restrict x, float *restrict y) {
  for (size_t i = 0; i < n; i++) y[i] += a * x[i];
}

// Without `restrict`, clang keeps a scalar loop for arrays that overlap.
void daxpby(int n, double a, const double *x, double b, double *y) {
  for (int i = 0; i < n; i++) y[i] = a * x[i] + b * y[i];
}

float sdot(size_t n, const float *x, const float *y) {
#pragma clang fp reassociate(on)
  float sum = 0;
  for (size_t i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

void dscal_strided(size_t n, double a, double *x) {
  for (size_t i = 0; i < n; i++) x[3 * i] *= a;
}

void complex_multiply(size_t n, const float *restrict a, const float *restrict b, float *restrict out) {
  for (size_t i = 0; i < n; i++) {
    out[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    out[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}
