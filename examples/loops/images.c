// Filters on bytes and on interleaved channels.
#include <stddef.h>
#include <stdint.h>

void rgb_to_grey(size_t n, const uint8_t *restrict rgb, uint8_t *restrict grey) {
  for (size_t i = 0; i < n; i++) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

void swap_red_and_blue(size_t n, const uint8_t *restrict in, uint8_t *restrict out) {
  for (size_t i = 0; i < n; i++) {
    out[4 * i] = in[4 * i + 2];
    out[4 * i + 1] = in[4 * i + 1];
    out[4 * i + 2] = in[4 * i];
    out[4 * i + 3] = in[4 * i + 3];
  }
}

void blend(size_t n, const uint8_t *restrict top, const uint8_t *restrict alpha, uint8_t *restrict bottom) {
  for (size_t i = 0; i < n; i++) bottom[i] = (top[i] * alpha[i] + bottom[i] * (255 - alpha[i])) / 255;
}

void brighten(size_t n, uint8_t amount, uint8_t *pixels) {
  for (size_t i = 0; i < n; i++) pixels[i] = pixels[i] + amount > 255 ? 255 : pixels[i] + amount;
}

uint32_t absolute_differences(size_t n, const uint8_t *a, const uint8_t *b) {
  uint32_t sum = 0;
  for (size_t i = 0; i < n; i++) sum += __builtin_abs(a[i] - b[i]);
  return sum;
}

void quantize(size_t n, float scale, const float *restrict in, int8_t *restrict out) {
  for (size_t i = 0; i < n; i++) {
    int32_t level = (int32_t)(in[i] * scale);
    out[i] = level < -128 ? -128 : level > 127 ? 127 : level;
  }
}

void mix_five_channels(size_t n, const float *restrict in, float *restrict out) {
  for (size_t i = 0; i < n; i++) out[i] = in[5 * i] + in[5 * i + 1] - in[5 * i + 2] + in[5 * i + 3] * in[5 * i + 4];
}

void spread_to_eight(size_t n, const int16_t *restrict in, int16_t *restrict out) {
  for (size_t i = 0; i < n; i++)
    for (int k = 0; k < 8; k++) out[8 * i + k] = in[i] * (k + 1);
}
