// Rung 4: keep the arithmetic units fed.
//
// Rung 3 has the right shape, but its threads stand idle while a tile arrives, and too many of
// their instructions are loads. This rung removes the waiting:
//   - Every access moves 16 bytes. The tile of A is stored transposed to allow that.
//   - A warp owns a compact rectangle of C, so its threads read few distinct values, which shared
//     memory broadcasts without bank conflicts.
//   - Everything is double-buffered. The next tile travels from global memory, and the next k's
//     values from shared memory, while the present ones are being multiplied.
#include "bmm.h"

constexpr int tile_rows = 128;  // a block's share of C
constexpr int tile_columns = 128;
constexpr int depth = 8;        // values of k in one tile
constexpr int patch_rows = 16;  // a thread's share of C, in separate squares of 4 x 4
constexpr int patch_columns = 8;
constexpr int lanes_down = 4;  // how a warp's threads are arranged
constexpr int lanes_across = 32 / lanes_down;

constexpr int threads = tile_rows / patch_rows * tile_columns / patch_columns;
constexpr int warps_across = tile_columns / (lanes_across * patch_columns);
// How many float4s a thread fetches for each tile, and how many rows lie between them.
constexpr int a_fetches = tile_rows * depth / 4 / threads;
constexpr int b_fetches = tile_columns * depth / 4 / threads;
constexpr int a_spacing = tile_rows / a_fetches;
constexpr int b_spacing = depth / b_fetches;

struct alignas(16) Tiles {
  float a[depth][tile_rows + 4];  // The padding spreads the transposing stores over the banks.
  float b[depth][tile_columns];
};

__device__ __forceinline__ float4& four(float& first) {
  return reinterpret_cast<float4&>(first);
}

// Reads groups of four values that lie `stride` apart.
template <int count>
__device__ __forceinline__ void read_groups(float (&values)[count], float* from, int stride) {
#pragma unroll
  for (int i = 0; i < count; i += 4) {
    const float4 group = four(from[i / 4 * stride]);
    values[i] = group.x;
    values[i + 1] = group.y;
    values[i + 2] = group.z;
    values[i + 3] = group.w;
  }
}

dim3 getDimGrid(const int, const int n) {
  return dim3(n / tile_columns, n / tile_rows);
}

dim3 getDimBlock(const int, const int) {
  return dim3(threads);
}

__global__ void __launch_bounds__(threads, 2)
    kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
  __shared__ Tiles tiles[2];
  const int thread = threadIdx.x;
  const int warp = thread / 32;
  const int lane = thread % 32;
  // Where this thread's first square lies in the block's share of C.
  const int y = warp / warps_across * lanes_down * patch_rows + lane / lanes_across * 4;
  const int x = warp % warps_across * lanes_across * patch_columns + lane % lanes_across * 4;
  // What this thread fetches for the block.
  const int a_row = thread / (depth / 4);
  const int a_k = thread % (depth / 4) * 4;
  const int b_k = thread / (tile_columns / 4);
  const int b_column = thread % (tile_columns / 4) * 4;
  float* a_from = &mem2d(ad, m, blockIdx.y * tile_rows + a_row, a_k);
  float* b_from = &mem2d(bd, m, b_k, blockIdx.x * tile_columns + b_column);

  float4 a_fetched[a_fetches];
  float4 b_fetched[b_fetches];
  const auto fetch = [&](int start) {
#pragma unroll
    for (int i = 0; i < a_fetches; ++i) a_fetched[i] = four(a_from[i * a_spacing * n + start]);
#pragma unroll
    for (int i = 0; i < b_fetches; ++i) b_fetched[i] = four(b_from[(i * b_spacing + start) * n]);
  };
  // Stores the fetched tile and asks for the one at `start`. The loads come before the barrier,
  // or the compiler would save registers by putting them off until they are needed.
  const auto advance = [&](Tiles& to, int start) {
#pragma unroll
    for (int i = 0; i < a_fetches; ++i) {
      to.a[a_k][a_row + i * a_spacing] = a_fetched[i].x;
      to.a[a_k + 1][a_row + i * a_spacing] = a_fetched[i].y;
      to.a[a_k + 2][a_row + i * a_spacing] = a_fetched[i].z;
      to.a[a_k + 3][a_row + i * a_spacing] = a_fetched[i].w;
    }
#pragma unroll
    for (int i = 0; i < b_fetches; ++i) four(to.b[b_k + i * b_spacing][b_column]) = b_fetched[i];
    fetch(start & (n - 1));  // Wrapping around at the end is cheaper than a branch.
    __syncthreads();
  };
  float a[2][patch_rows];
  float b[2][patch_columns];
  const auto read = [&](Tiles& from, int k) {
    read_groups(a[k % 2], &from.a[k][y], 4 * lanes_down);
    read_groups(b[k % 2], &from.b[k][x], 4 * lanes_across);
  };

  float sums[patch_rows][patch_columns] = {};
  int current = 0;
  fetch(0);
  advance(tiles[current], depth);
  read(tiles[current], 0);
  for (int start = 0; start < n; start += depth) {
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      // One barrier a tile is enough: the other buffer was last read before the previous barrier.
      if (k == depth - 1) {
        current ^= 1;
        advance(tiles[current], start + 2 * depth);
      }
      read(tiles[current], (k + 1) % depth);
#pragma unroll
      for (int i = 0; i < patch_rows; ++i) {
#pragma unroll
        for (int step = 0; step < patch_columns; ++step) {
          // Snaking through the patch lets each product reuse a factor of the one before.
          const int j = i % 2 == 0 ? step : patch_columns - 1 - step;
          sums[i][j] += a[k % 2][i] * b[k % 2][j];
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < patch_rows; ++i) {
    const int row = blockIdx.y * tile_rows + y + i / 4 * 4 * lanes_down + i % 4;
#pragma unroll
    for (int j = 0; j < patch_columns; j += 4) {
      const int column = blockIdx.x * tile_columns + x + j * lanes_across;
      // A float4 is stored from four neighbouring registers. Adding zero makes those new ones,
      // which leaves the compiler free to keep each sum in another register bank than its factors.
      const float* sum = &sums[i][j];
      four(mem2d(cd, m, row, column)) = make_float4(sum[0] + 0, sum[1] + 0, sum[2] + 0, sum[3] + 0);
    }
  }
}
