// Each result depends on a neighbourhood.
#include <stddef.h>

void smooth(size_t n, const float *restrict in, float *restrict out) {
  for (size_t i = 1; i + 1 < n; i++) out[i] = 0.25f * in[i - 1] + 0.5f * in[i] + 0.25f * in[i + 1];
}

void jacobi(size_t rows, size_t columns, const double *restrict in, double *restrict out) {
  for (size_t i = 1; i + 1 < rows; i++)
    for (size_t j = 1; j + 1 < columns; j++) {
      const double *at = in + i * columns + j;
      out[i * columns + j] = 0.25 * (at[-1] + at[1] + *(at - columns) + at[columns]);
    }
}
