// Many values to one, and searches.
#include <stddef.h>
#include <stdint.h>

int64_t sum_widened(size_t n, const int32_t *x) {
  int64_t sum = 0;
  for (size_t i = 0; i < n; i++) sum += x[i];
  return sum;
}

double sum_in_order(size_t n, const double *x) {
  double sum = 0;
  for (size_t i = 0; i < n; i++) sum += x[i];
  return sum;
}

int32_t spread(size_t n, const int16_t *x) {
  int16_t least = INT16_MAX, most = INT16_MIN;
  for (size_t i = 0; i < n; i++) {
    least = x[i] < least ? x[i] : least;
    most = x[i] > most ? x[i] : most;
  }
  return most - least;
}

size_t count_above(size_t n, float limit, const float *x) {
  size_t count = 0;
  for (size_t i = 0; i < n; i++) count += x[i] > limit;
  return count;
}

int any_negative(size_t n, const int32_t *x) {
  int found = 0;
  for (size_t i = 0; i < n; i++)
    if (x[i] < 0) found = 1;
  return found;
}

int last_match(int n, uint8_t wanted, const uint8_t *x) {
  int found = -1;
  for (int i = 0; i < n; i++)
    if (x[i] == wanted) found = i;
  return found;
}

size_t first_match(size_t n, uint8_t wanted, const uint8_t *x) {
  for (size_t i = 0; i < n; i++)
    if (x[i] == wanted) return i;
  return n;
}
