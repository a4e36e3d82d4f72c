// All that the freestanding test programs need, on RV32 and RV64. clang compiles it.
#include "runtime.h"

static long system_call(long number, long first, const void *second, long third) {
  register long a7 __asm__("a7") = number, a0 __asm__("a0") = first, a2 __asm__("a2") = third;
  register const void *a1 __asm__("a1") = second;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2) : "memory");
  return a0;
}

void show(const char *name, uint64_t value) {
  char line[100];
  int length = 0;
  while (*name) line[length++] = *name++;
  line[length++] = ' ';
  for (int shift = 60; shift >= 0; shift -= 4) line[length++] = "0123456789abcdef"[value >> shift & 15];
  line[length++] = '\n';
  system_call(64, 1, line, length);
}

uint64_t digest(const void *data, size_t size) {
  uint64_t hash = 0;
  for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3 + 1;
  return hash;
}

uint64_t draw(void) {
  static uint64_t state = 88172645463325252;
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return state;
}

#ifndef HOSTED
int main(void);
void _start(void) { system_call(93, main(), 0, 0); }

void *memmove(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) {
    size_t at = to < from ? i : size - 1 - i;
    ((char *)to)[at] = ((const char *)from)[at];
  }
  return to;
}

void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

void *memset(void *to, int byte, size_t size) {
  while (size) ((char *)to)[--size] = byte;
  return to;
}
#endif

#if __riscv_xlen == 32
uint64_t __udivdi3(uint64_t a, uint64_t b) {
  uint64_t quotient = 0;
  for (int bit = 63; bit >= 0; bit--)
    if (a >> bit >= b) a -= b << bit, quotient |= 1ull << bit;
  return quotient;
}

static uint64_t magnitude(int64_t a) { return a < 0 ? -(uint64_t)a : (uint64_t)a; }
int64_t __divdi3(int64_t a, int64_t b) { return ((a ^ b) < 0 ? -1 : 1) * __udivdi3(magnitude(a), magnitude(b)); }
uint64_t __umoddi3(uint64_t a, uint64_t b) { return a - __udivdi3(a, b) * b; }
int64_t __moddi3(int64_t a, int64_t b) { return a - __divdi3(a, b) * b; }
#endif
