// Rung 4: merge-path partitioning.
//
// Count one step for each entry, and one for the end of each row. Row r then begins at step
// offsets[r] + r, which grows with r, so a search finds the row of any step. Every block
// takes the same number of steps, however long or empty the rows are. A row that is cut between
// blocks is summed with atomics.
#include "spmv.h"

constexpr int threads = 512;
constexpr int each = 8;
// With 7 entries to a row, this gives no thread a second row.
constexpr int tile = threads * each - 8;

// Returns the sum of products[begin] to products[end - 1]. All lanes of a warp call it together,
// each with a range of its own. A lane sums a short range alone, and the warp shares a long one.
__device__ float sum_range(const float* products, int begin, int end) {
  const int lane = threadIdx.x % 32;
  const bool is_long = end - begin > 32;
  float sum = 0;
  if (!is_long) {
    for (int i = begin; i < end; ++i) sum += products[i];
  }
  for (unsigned waiting = __ballot_sync(~0U, is_long); waiting != 0; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1;
    const int stop = __shfl_sync(~0U, end, owner);
    float part = 0;
    for (int i = __shfl_sync(~0U, begin, owner) + lane; i < stop; i += 32) part += products[i];
    for (int step = 16; step > 0; step /= 2) part += __shfl_xor_sync(~0U, part, step);
    if (lane == owner) sum = part;
  }
  return sum;
}

// The block multiplies `count` entries, from `first` on. Each thread starts all its loads of one
// kind before it uses any. __ldcs marks the matrix as read once, which leaves the cache to x.
__device__ void multiply_entries(Csr a, const float* x, int first, int count, float* products) {
  // With scattered columns, the limit is how many requests L2 can look up. The threads are rotated
  // so that a warp's 32 entries lie in one line of 128 bytes, and cost one request, not two.
  const int t = (threadIdx.x - first) % threads;
  int columns[each];
  float values[each];
#pragma unroll
  for (int k = 0; k < each; ++k) {
    columns[k] = k * threads < count - t ? __ldcs(a.columns + (first + t) + k * threads) : 0;
    values[k] = k * threads < count - t ? __ldcs(a.values + (first + t) + k * threads) : 0;
  }
#pragma unroll
  for (int k = 0; k < each; ++k) values[k] *= __ldg(x + columns[k]);
#pragma unroll
  for (int k = 0; k < each; ++k) products[k * threads + t] = values[k];
}

__device__ int first_step(Csr a, int block) {
  return min(block * tile, a.rows + a.entries);
}

// Finds the row in which each block begins, and clears that row's sum for the atomics. Each round
// of the search waits for memory, so it tries three rows at once, and keeps a quarter of its span.
__global__ void partition(Csr a, int blocks, int* first_rows, float* y) {
  const int block = blockIdx.x * blockDim.x + threadIdx.x;
  if (block > blocks) return;
  const int step = first_step(a, block);
  int row = 0;
  for (int span = a.rows + 1; span > 1;) {
    span = (span + 3) / 4;
    int passed = 0;
    for (int i = 1; i < 4; ++i) {
      const int probe = min(row + i * span, a.rows);
      passed += a.offsets[probe] + probe <= step;
    }
    row = min(row + passed * span, a.rows);
  }
  first_rows[block] = row;
  const bool is_first_cut = step - tile < a.offsets[row] + row;
  if (row < a.rows && is_first_cut) y[row] = 0;
}

__global__ void __launch_bounds__(threads, 4)
    multiply(Csr a, const float* x, const int* first_rows, float* y) {
  __shared__ float products[threads * each];
  const int top = first_rows[blockIdx.x];
  const int bottom = first_rows[blockIdx.x + 1];
  const int first = first_step(a, blockIdx.x) - top;
  const int count = first_step(a, blockIdx.x + 1) - bottom - first;
  const int rows_end = min(bottom + 1, a.rows);
  const auto offset = [&](int row) { return __ldg(a.offsets + min(row, rows_end)); };

  int row = top + threadIdx.x;
  int begin = offset(row);  // These two loads are in flight together with the entries.
  int end = offset(row + 1);
  multiply_entries(a, x, first, count, products);
  __syncthreads();
  while (true) {
    const float sum = sum_range(products, max(begin - first, 0), min(end - first, count));
    if (row < rows_end) {
      if (row == top || row == bottom) {
        atomicAdd(y + row, sum);
      } else {
        __stcs(y + row, sum);
      }
    }
    row += threads;
    if (row - static_cast<int>(threadIdx.x % 32) >= rows_end) return;  // A warp leaves as one.
    begin = offset(row);
    end = offset(row + 1);
  }
}

void spmv(Csr a, const float* x, float* y, int* workspace) {
  const int blocks = (a.rows + a.entries + tile - 1) / tile;
  partition<<<blocks / 256 + 1, 256>>>(a, blocks, workspace, y);
  multiply<<<blocks, threads>>>(a, x, workspace, y);
}
