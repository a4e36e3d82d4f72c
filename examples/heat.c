// A whole program: heat spreads along a rod.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct rod {
  size_t cells;
  double *heat;
};

static const char *describe(int tenths) {
  switch (tenths) {
  case 0: return "cold";
  case 1:
  case 2: return "cool";
  case 3: return "mild";
  case 4: return "warm";
  default: return "hot";
  }
}

static void step(struct rod rod) {
  double before[rod.cells];
  memcpy(before, rod.heat, sizeof before);
  for (size_t i = 1; i + 1 < rod.cells; i++) rod.heat[i] += 0.25 * (before[i - 1] - 2 * before[i] + before[i + 1]);
}

static int by_heat(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

int main(int argc, char **argv) {
  struct rod rod = {argc > 1 ? strtoul(argv[1], NULL, 10) : 101, NULL};
  if (rod.cells < 3 || rod.cells > 10000 || !(rod.heat = malloc(rod.cells * sizeof(double)))) {
    fprintf(stderr, "usage: %s [cells, from 3 to 10000]\n", argv[0]);
    return 2;
  }
  for (size_t i = 0; i < rod.cells; i++) rod.heat[i] = fabs(sin(0.1 * i)) * exp(-0.01 * i);
  for (int time = 0; time <= 400; time++) {
    if (time % 100 == 0) {
      double middle = rod.heat[rod.cells / 2];
      printf("time %3d: the middle is at %.6f, which is %s\n", time, middle, describe((int)(10 * middle)));
    }
    step(rod);
  }
  qsort(rod.heat, rod.cells, sizeof(double), by_heat);
  printf("median %.6f of %zu cells\n", rod.heat[rod.cells / 2], rod.cells);
  free(rod.heat);
  return 0;
}
