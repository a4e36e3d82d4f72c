// y = A * x for a matrix in compressed sparse rows. Rows differ in length, so work-items leave the loop one by one.
kernel void spmv(global const uint *starts, global const uint *columns, global const float *entries,
                 global const float *x, global float *y, uint rows) {
  uint row = get_global_id(0);
  if (row >= rows)
    return;
  float sum = 0;
  for (uint i = starts[row]; i < starts[row + 1]; i++)
    sum += entries[i] * x[columns[i]];
  y[row] = sum;
}
