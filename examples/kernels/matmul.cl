// C = A * B for square matrices whose side is a multiple of TILE. Each work-group stages tiles of both in LDS.
#define TILE 16

kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void matmul(global const float *a, global const float *b, global float *c, uint n) {
  local float rows[TILE][TILE], columns[TILE][TILE];
  uint x = get_local_id(0), y = get_local_id(1);
  uint column = get_group_id(0) * TILE + x, row = get_group_id(1) * TILE + y;
  float sum = 0;
  for (uint start = 0; start < n; start += TILE) {
    rows[y][x] = a[row * n + start + x];
    columns[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < TILE; k++)
      sum = fma(rows[y][k], columns[k][x], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
