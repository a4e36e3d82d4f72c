// Transposes a matrix of any shape through LDS, so that both the loads and the stores are contiguous.
#define TILE 16

kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void transpose(global const float *in, global float *out, uint width, uint height) {
  local float tile[TILE][TILE + 1];  // the padding spreads a column over all banks
  uint x = get_local_id(0), y = get_local_id(1);
  uint left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  if (left + x < width && top + y < height)
    tile[y][x] = in[(top + y) * width + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (top + x < height && left + y < width)
    out[(left + y) * height + top + x] = tile[x][y];
}
