// How many steps each point takes to escape. The loop has two exits, and neighbours take them at different times.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global int *steps, float left, float top, float spacing, int most) {
  float cx = left + spacing * (int)get_global_id(0), cy = top + spacing * (int)get_global_id(1);
  float x = 0, y = 0;
  int step = 0;
  for (; step < most && x * x + y * y <= 4; step++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  steps[get_global_id(1) * get_global_size(0) + get_global_id(0)] = step;
}
