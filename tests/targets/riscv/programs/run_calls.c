// Runs each generated call on fresh data, and shows a digest of what arrived.
#include "runtime.h"

_Alignas(16) uint8_t source[34 * 512], sink[34 * 512];
extern void (*const calls[])(void);

int main(void) {
  for (int i = 0; calls[i]; i++) {
    for (size_t at = 0; at < sizeof source; at++) source[at] = draw(), sink[at] = 0;
    calls[i]();
    show("call", digest(sink, sizeof sink));
  }
  return 0;
}
