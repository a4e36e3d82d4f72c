// A discrete Fourier transform, by its definition. The library's sincos reduces arguments of any size exactly.
kernel void dft(global const float2 *restrict in, global float2 *restrict out, int n) {
  int frequency = get_global_id(0);
  float2 sum = 0;
  for (int i = 0; i < n; i++) {
    float cosine, sine = sincos(-2 * M_PI_F * (frequency * i % n) / n, &cosine);
    sum += (float2)(in[i].x * cosine - in[i].y * sine, in[i].x * sine + in[i].y * cosine);
  }
  out[frequency] = sum;
}
