// Runs each generated function on every pair of its corner values, and shows a digest of the results.
#include "runtime.h"

struct value { _Alignas(16) uint64_t halves[2]; };
struct operation { const char *name; void (*run)(struct value *, const struct value *, const struct value *); const struct value *corners; };
extern const struct operation operations[];
enum { CORNERS = 16 };

int main(void) {
  for (const struct operation *operation = operations; operation->name; operation++) {
    struct value results[CORNERS * CORNERS] = {0};
    for (int i = 0; i < CORNERS * CORNERS; i++)
      operation->run(results + i, operation->corners + i / CORNERS, operation->corners + i % CORNERS);
    show(operation->name, digest(results, sizeof results));
  }
  return 0;
}
