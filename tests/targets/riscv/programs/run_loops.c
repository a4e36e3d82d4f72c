// Calls every example loop at several lengths, and shows a digest of its result and of all that it may write.
#include "runtime.h"

#include "prototypes.h"

enum { COUNT = 2400 };
static union {
  float floats[COUNT];
  double doubles[COUNT / 2];
  uint32_t words[COUNT];
} a, b, c;

// Small whole numbers, so that the order of a float sum does not matter.
static void fill_floats(void) {
  for (int i = 0; i < COUNT; i++) a.floats[i] = (int)(draw() & 15) - 7, b.floats[i] = i % 13, c.floats[i] = i % 5;
}

static void fill_doubles(void) {
  for (int i = 0; i < COUNT / 2; i++) a.doubles[i] = (int)draw() / 1e7, b.doubles[i] = i % 13, c.doubles[i] = i % 5;
}

static void fill_words(void) {
  for (int i = 0; i < COUNT; i++) a.words[i] = i % 7 ? draw() >> 2 : 0, b.words[i] = draw(), c.words[i] = draw();
}

#define A ((void *)&a)
#define B ((void *)&b)
#define C ((void *)&c)
#define CHANGES(kind, name, ...) (fill_##kind(), name(__VA_ARGS__), show(#name, digest(C, sizeof c)))
#define RETURNS(kind, name, ...) \
  { \
    fill_##kind(); \
    __auto_type result = name(__VA_ARGS__); \
    show(#name, digest(&result, sizeof result)); \
  }

static void run_all(size_t n) {
  size_t side = n % 23;
  CHANGES(floats, saxpy, n, 1.5f, A, C);
  CHANGES(doubles, daxpby, n, 0.3, A, -2.0, C);
  CHANGES(doubles, daxpby, n, 0.3, C, -2.0, c.doubles + 1);
  RETURNS(floats, sdot, n, A, B);
  CHANGES(doubles, dscal_strided, n, 1.1, C);
  CHANGES(floats, complex_multiply, n, A, B, C);
  CHANGES(floats, sgemv, 5, n, A, B, C);
  CHANGES(doubles, dgemm, side, A, B, C);
  CHANGES(words, transpose, n % 65, A, C);
  CHANGES(words, fir, side, n, A, B, C);
  CHANGES(floats, smooth, n, A, C);
  CHANGES(doubles, jacobi, 4, n, A, C);
  CHANGES(words, rgb_to_grey, n, A, C);
  CHANGES(words, swap_red_and_blue, n, A, C);
  CHANGES(words, blend, n, A, B, C);
  CHANGES(words, brighten, n, 100, C);
  RETURNS(words, absolute_differences, n, A, B);
  CHANGES(floats, quantize, n, 23.4f, A, C);
  CHANGES(floats, mix_five_channels, n, A, C);
  CHANGES(words, spread_to_eight, n, A, C);
  fill_floats(), leaky_relu(n, A), show("leaky_relu", digest(A, sizeof a));
  CHANGES(words, divide_where_nonzero, n, A, C);
  CHANGES(words, look_up, n, A, B, C);
  CHANGES(words, scatter, n, A, B, C);
  CHANGES(words, histogram, n, A, C);
  CHANGES(words, reverse, n, A, C);
  CHANGES(words, ramp, n, -5, 7, C);
  RETURNS(words, sum_widened, n, B);
  RETURNS(doubles, sum_in_order, n, A);
  RETURNS(words, spread, n, B);
  RETURNS(floats, count_above, n, 2.5f, A);
  RETURNS(words, any_negative, n, A);
  RETURNS(words, last_match, n, 0, A);
  RETURNS(words, first_match, n, 77, A);
  CHANGES(words, differences, n, A, C);
  CHANGES(words, prefix_sums, n, A, C);
  CHANGES(doubles, horner, n, A, C);
}

int main(void) {
  static const size_t lengths[] = {0, 1, 7, 64, 291};
  for (int i = 0; i < 5; i++) run_all(lengths[i]);
  return 0;
}
