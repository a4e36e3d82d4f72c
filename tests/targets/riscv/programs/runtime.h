#include <stddef.h>
#include <stdint.h>

void show(const char *name, uint64_t value);
uint64_t digest(const void *data, size_t size);
uint64_t draw(void);
