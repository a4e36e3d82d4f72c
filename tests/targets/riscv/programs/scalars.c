// Scalar C of every kind. Each result goes into a digest, which is shown for each group.
#include "runtime.h"

#include <stdarg.h>

#define APART __attribute__((noinline))

static uint64_t state;
APART static void take(uint64_t value) { state = (state ^ value) * 0x9e3779b97f4a7c15 + (state >> 29); }
APART static void take_float(double value) { take(value != value ? 1 : digest(&value, sizeof value)); }
static void report(const char *name) { show(name, state), state = 0; }

static const uint64_t corners[] = {0, 1, -1, 2, 127, 128, 255, 2047, -2048, 0x7fff, 0x8000, 0x7fffffff, 0x80000000,
                                   0xffffffff, 1ull << 63, (1ull << 63) - 1, 0x123456789abcdef0, -77};
enum { CORNERS = sizeof corners / sizeof *corners };

#define INTEGERS(name, T, U) \
  APART T name##_pick(T a, T b) { return a < b ? a + 3 : a == b ? 9 : b - a; } \
  APART void name(T a, T b) { \
    enum { BITS = 8 * sizeof(T) }; \
    unsigned count = (unsigned)b % BITS; \
    T sum, product; \
    take((T)(a + b)), take((T)(a - b)), take((T)(a * b)), take(a & b), take(a | b), take((T)~(a ^ b)); \
    take((T)(a << count)), take(a >> count), take(a >> 3), take((T)(a << 5)), take((T)(a + 3000)), take((T)(7 - a)); \
    take((T)(a * 8)), take((T)(a * 9)), take((T)(a * 7)), take((T)(a * 1234)), take(a / 7), take(a % 10), take(a / 4); \
    take(a & 0xffff), take(a >> 4 & 0xfffff), take(a & ~0xffffffffffll), take((T)(a | 5)), take((T)(a ^ 0x12345)); \
    take(a < b), take(a <= b), take(a > b), take(a == b), take(a != 5), take(a > 100), take(a < 0), take(a <= 2047); \
    take(a > b ? a : b), take(a < 0 ? (T)-a : a), take(a == 7 ? 4 : 5), take(a != b ? 4 : 5), take(a > 0 ? b : 0); \
    take(name##_pick(a, b)), take((U)((U)a << count | (U)a >> (-count & (BITS - 1)))), take((uint64_t)(U)a << 3); \
    take(__builtin_add_overflow(a, b, &sum)), take(sum), take(__builtin_mul_overflow(a, b, &product)), take(product); \
    take(__builtin_popcountg((U)a)), take(__builtin_clzg((U)a, BITS)), take(__builtin_ctzg((U)a, BITS)); \
    if (b && b != (T)-1) take(a / b), take(a % (T)(b | 2)); \
  }
INTEGERS(s8, int8_t, uint8_t)
INTEGERS(u8, uint8_t, uint8_t)
INTEGERS(s16, int16_t, uint16_t)
INTEGERS(u16, uint16_t, uint16_t)
INTEGERS(s32, int32_t, uint32_t)
INTEGERS(u32, uint32_t, uint32_t)
INTEGERS(s64, int64_t, uint64_t)
INTEGERS(u64, uint64_t, uint64_t)

#define FLOATS(name, T, suffix) \
  APART void name(T a, T b) { \
    take_float(a + b), take_float(a - b), take_float(a * b), take_float(a / b), take_float(-a), take_float(a + (T)0.1); \
    take_float(a * b + a), take_float(a * b - a), take_float(-a * b + b), take_float(-a * b - b); \
    take_float(__builtin_fabs##suffix(a)), take_float(__builtin_sqrt##suffix(a)), take_float(a < b ? a : 2); \
    take_float(__builtin_copysign##suffix(a, b)), take_float(__builtin_fmin##suffix(a, b)), take_float((float)a); \
    take(a < b), take(a <= b), take(a > b), take(a >= b), take(a == b), take(a != b), take(!(a < b)); \
    take(__builtin_islessgreater(a, b)), take(__builtin_isunordered(a, b)), take(__builtin_isnan(a)); \
    take(__builtin_isinf(a)), take(__builtin_isnormal(a)), take(__builtin_signbit(a) != 0); \
    if (a > -100 && a < 100) take((int8_t)a), take((int32_t)a), take((long)a), take((unsigned)(a + 100)); \
  }
FLOATS(singles, float, f)
FLOATS(doubles, double, )

APART void conversions(uint64_t n, float f) {
  take_float((float)(int8_t)n), take_float((uint16_t)n), take_float((float)(int32_t)n), take_float((uint32_t)n);
  take_float((long)n), take_float((float)(unsigned long)n), take(__builtin_bswap64(n)), take(__builtin_bswap16(n));
  take_float(__builtin_floorf(f)), take_float(__builtin_ceilf(f)), take_float(__builtin_roundf(f));
  take_float(__builtin_truncf(f)), take_float(__builtin_rintf(f));
  union { uint64_t bits; double value; } pun = {n | 1ull << 61};
  pun.value *= 0.5;
  take(pun.value == pun.value ? pun.bits >> 20 : 0);
}

struct __attribute__((packed)) packed { char tag; int64_t wide; int16_t narrow; float real; };
struct pair { float x; int y; };
struct big { int64_t items[9]; };
struct bits { unsigned low : 3, middle : 17; int high : 11; };

APART void touch(volatile char *bytes, size_t size) { bytes[0] += 1, bytes[size - 1] += 2; }
APART void repack(struct packed *p) { p->wide += p->narrow, p->narrow ^= p->tag, p->real += 1; }
APART struct pair turn(struct pair p) { return (struct pair){p.y, p.x}; }
APART struct big shift(struct big b, int by) { b.items[by] += b.items[8], b.items[0] = by; return b; }
APART void fields(struct bits *b) { b->low++, b->middle += b->high, b->high -= 700; }

APART double many(int a, double b, int64_t c, float d, char e, short f, int g, int64_t h, long i, double j, double k,
                  double l, double m, double n, double o, double p, float q, int64_t r, signed char s) {
  return a + b * (int)c + d - e + f * g + (int)(h >> 30) + i + j - k + l * m - n + o * p + q + (int)(r >> 33) + s;
}

APART void variadic(const char *kinds, ...) {
  va_list list;
  va_start(list, kinds);
  for (; *kinds; kinds++)
    *kinds == 'd' ? take_float(va_arg(list, double)) : take(*kinds == 'l' ? va_arg(list, int64_t) : va_arg(list, int));
  va_end(list);
}

APART void frames(int size, int b, int c, int d, int e, int f, int g, int h, int on_stack) {
  char far[5000], dynamic[size];
  _Alignas(256) char aligned[3] = {1, 2, 3};
  far[0] = b, far[4999] = on_stack, dynamic[0] = h, dynamic[size - 1] = g;
  touch(far, sizeof far), touch(dynamic, size), touch(aligned, 3);
  take_float(many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, on_stack));
  volatile uintptr_t address = (uintptr_t)aligned;
  take(far[0] + far[4999] + dynamic[0] + dynamic[size - 1] + aligned[2] + address % 256 + c + d + e + f);
}

APART void far_frame(int seed) {
  volatile double far[9000];
  far[0] = far[8999] = seed, far[4000] = far[0] + far[8999];
  take_float(far[4000]);
}

#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define FORTY(f) TEN(f, 1) TEN(f, 2) TEN(f, 3) TEN(f, 4)
APART void pressure(int rounds) {
#define DECLARE(n) long i##n = draw(); double d##n = (int)i##n;
#define STEP(n) i##n = i##n * 3 + rounds, d##n = d##n * 0.5 + (int)i##n;
#define USE(n) take(i##n), take_float(d##n);
  FORTY(DECLARE)
  while (rounds--) { FORTY(STEP) take(rounds); }
  FORTY(USE)
}

APART void far_branch(volatile int *p, int rounds) {
#define BUMP(n) p[n % 4] += n, p[1] ^= p[2], p[3] -= p[0];
  while (rounds--)
    if (rounds & 1) { FORTY(BUMP) FORTY(BUMP) FORTY(BUMP) }
}

APART int classify(int n) {
  switch (n) {
  case 0: case 9: take(1);
  case 1: return state & 7;
  case 2: take(5); break;
  case 3: return -1;
  case 4: take(8); return 2;
  case 1000: case -7: take(n); break;
  }
  return n * 2;
}

APART int collatz(unsigned n) { return n == 1 ? 0 : 1 + collatz(n & 1 ? 3 * n + 1 : n / 2); }
static int (*volatile indirect)(int) = classify;
APART int forward(int n) { return indirect(n + 1); }
extern int absent __attribute__((weak));
int table[4] = {1, 2, 3, 4}, *inside = &table[2];

#define ATOMICS(name, T) \
  APART void name(T *p, T v) { \
    T expected = v; \
    take(__atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)), take(__atomic_fetch_sub(p, 3, __ATOMIC_RELAXED)); \
    take(__atomic_fetch_nand(p, v, __ATOMIC_ACQUIRE)), take(__atomic_fetch_max(p, v, __ATOMIC_RELEASE)); \
    take(__atomic_compare_exchange_n(p, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)), take(expected); \
    take(__atomic_exchange_n(p, v, __ATOMIC_ACQ_REL)), __atomic_thread_fence(__ATOMIC_ACQ_REL); \
    take(__atomic_compare_exchange_n(p, &v, -2, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
    __atomic_store_n(p, __atomic_load_n(p, __ATOMIC_SEQ_CST) + 1, __ATOMIC_SEQ_CST); \
  }
ATOMICS(atomic_bytes, int8_t)
ATOMICS(atomic_halves, uint16_t)
ATOMICS(atomic_words, int32_t)
ATOMICS(atomic_longs, long)

#define ON_CORNERS(name) \
  for (int i = 0; i < CORNERS * CORNERS; i++) name(corners[i / CORNERS], corners[i % CORNERS]); \
  report(#name);

int main(void) {
  ON_CORNERS(s8) ON_CORNERS(u8) ON_CORNERS(s16) ON_CORNERS(u16)
  ON_CORNERS(s32) ON_CORNERS(u32) ON_CORNERS(s64) ON_CORNERS(u64)
  static const double reals[] = {0.0, -0.0, 1, -2.5, 0.49, 3.5, 1e30, -1e-40, __builtin_inf(), __builtin_nan("")};
  for (int i = 0; i < 100; i++) singles(reals[i / 10], reals[i % 10]), doubles(reals[i / 10], reals[i % 10]);
  report("floats");
  for (int i = 0; i < CORNERS; i++) conversions(corners[i], reals[i % 10]);
  report("conversions");
  struct packed packed = {3, -1234567890123, -5, 1.5f};
  struct bits bits = {7, 99999, -500};
  struct big big = shift((struct big){{1, 2, 3, 4, 5, 6, 7, 8, 9}}, 4);
  struct pair pair = turn((struct pair){2.5f, -3});
  repack(&packed), fields(&bits), take(digest(&packed, sizeof packed)), take(digest(&big, sizeof big));
  take(bits.low + bits.middle + bits.high), take(digest(&pair, sizeof pair)), report("structures");
  variadic("idliidlldi", 1, 2.5, (int64_t)-3, 4, 5, 6.5, (int64_t)7 << 40, (int64_t)8, 9.5, -10), report("variadic");
  frames(37, 2, 3, 4, 5, 6, 7, 8, -9), far_frame(5), report("frames");
  pressure(3), report("pressure");
  far_branch(table, 5), take(digest(table, sizeof table)), take(*inside), take(&absent == 0), report("globals");
  for (int i = -9; i < 12; i++) take(classify(i)), take(forward(i * 111)), take(collatz(i + 20));
  report("control");
  _Alignas(8) int8_t cells[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  for (int i = 0; i < CORNERS; i++) {
    atomic_bytes(cells + i % 8, corners[i]), atomic_halves((uint16_t *)cells + i % 4, corners[i]);
    take(digest(cells, 8)), atomic_words((int32_t *)cells + i % 2, corners[i]), atomic_longs((long *)cells, corners[i]);
  }
  report("atomics");
  return 0;
}
