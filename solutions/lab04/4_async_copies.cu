// Rung 4: asynchronous copies, and accesses of 16 bytes.
//
// A small mask is limited by memory, which is fastest when a thread moves a quad: four pixels on a
// 16-byte boundary. Unless the image's width is a multiple of 4, quads start in different columns
// from row to row. So each row is read from up to three pixels further left, which is its shift.
//
// A tile is filled by asynchronous copies, which need no registers and are all in flight at once.
// A large mask is limited by arithmetic. So its strips are up to 48 pixels long, and nearly nine in
// ten instructions of the inner loop are multiply-adds. A 3 x 3 mask uses each pixel so few times
// that it is faster with no tile at all.
#include <cuda_pipeline.h>

#include <array>

#include "convolve.h"

constexpr int threads = 128;

__constant__ float weights[max_mask_side * max_mask_side];

// How many pixels after the start of a quad the pixel (y, x) lies. It repeats every 4 rows.
__device__ int shift(int y, int x, int width) {
  return (y * width + x) & 3;
}

// Starts to fill `tile` from the image, whose pixel (top + k, left) goes to tile[k][its shift].
// A thread stays in one column of quads, so that its addresses take little arithmetic.
template <int rows, int columns>
__device__ void start_copies(float (&tile)[rows][columns], const float* image, int height,
                             int width, int top, int left) {
  constexpr int rows_at_once = threads / (columns / 4);
  const int row = threadIdx.x / (columns / 4);
  const int column = threadIdx.x % (columns / 4) * 4;
  if (row >= rows_at_once) return;

  if (top >= 0 && top + rows <= height && left >= 3 && left + columns <= width) {
    unsigned pixel = (top + row) * width + left + column;
#pragma unroll
    for (int k = 0; k < rows; k += rows_at_once, pixel += rows_at_once * width) {
      if (k + rows_at_once > rows && k + row >= rows) break;
      __pipeline_memcpy_async(&tile[k + row][column], &image[pixel & ~3U], 16);
    }
    return;
  }

  // Only the tiles at the image's border need checks.
#pragma unroll 1
  for (int k = row; k < rows; k += rows_at_once) {
    const int y = top + k;
    const int x = left + column - shift(y, left, width);
    const bool row_exists = y >= 0 && y < height;
    if (row_exists && x >= 0 && x + 4 <= width) {
      __pipeline_memcpy_async(&tile[k][column], &image[y * width + x], 16);
      continue;
    }
    *reinterpret_cast<float4*>(&tile[k][column]) = {};
    for (int i = 0; i < 4; ++i) {
      if (row_exists && x + i >= 0 && x + i < width) {
        __pipeline_memcpy_async(&tile[k][column + i], &image[y * width + x + i], sizeof(float));
      }
    }
  }
}

template <int radius, int strip>
__global__ void __launch_bounds__(threads, 512 / threads)
    convolve_tiles(const float* __restrict__ image, float* __restrict__ out, int height,
                   int width) {
  static_assert(threads % 4 == 0 && strip % 4 == 0, "Every tile must have the same shifts.");
  constexpr int side = 2 * radius + 1;
  constexpr int columns = threads + 2 * radius + 3;
  __shared__ __align__(16) float tile[strip + 2 * radius][(columns + 3) / 4 * 4];
  const int top = blockIdx.y * strip;
  const int left = blockIdx.x * threads;
  start_copies(tile, image, height, width, top - radius, left - radius);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();

  const int x = threadIdx.x;
  float sums[strip] = {};
  // Unrolled, a large mask's loop would not fit in the instruction cache.
  constexpr int unrolled_columns = radius <= 3 ? side : 1;
#pragma unroll unrolled_columns
  for (int i = 0; i < side; ++i) {
    float mask_column[side];
#pragma unroll
    for (int j = 0; j < side; ++j) mask_column[j] = weights[j * side + i];
#pragma unroll
    for (int k = 0; k < strip + 2 * radius; ++k) {
      const float value = tile[k][x + i + shift(k % 4 - radius, -radius, width)];
#pragma unroll
      for (int j = 0; j < side; ++j) {
        if (k - j >= 0 && k - j < strip) sums[k - j] += mask_column[j] * value;
      }
    }
  }

  if (left + x >= width) return;
  float* pixel = &out[top * width + left + x];
#pragma unroll
  for (int k = 0; k < strip; ++k, pixel += width) {
    if (k < height - top) *pixel = sums[k];
  }
}

constexpr int quad_rows = 8;

// A thread computes one quad in each of its rows, from pixels that it holds in registers. A
// register cannot be chosen at run time, so the shifts must be constants: `remainder` is width % 4.
template <int remainder>
__global__ void convolve_3x3(const float* __restrict__ image, float* __restrict__ out, int height,
                             int width) {
  const int top = blockIdx.y * quad_rows;
  const int left = (blockIdx.x * blockDim.x + threadIdx.x) * 4;

  // These are three quads of each row. The thread's own quad is the middle one. At the image's
  // sides, a thread loads with the rest of its warp, and gets some pixels from the wrong row.
  __align__(16) float pixels[quad_rows + 2][12];
  const bool can_load_quads =
      (top - 1) * width + left >= 8 && (top + quad_rows) * width + left + 8 <= height * width;
  if (can_load_quads) {
#pragma unroll
    for (int k = 0; k < quad_rows + 2; ++k) {
      const int first = (top + k - 1) * width + left - shift(k - 1, 0, remainder) - 4;
      const auto* quads = reinterpret_cast<const float4*>(&image[first]);
      for (int i = 0; i < 3; ++i) reinterpret_cast<float4*>(pixels[k])[i] = quads[i];
    }
  }
  if (top < 1 || top + quad_rows >= height || left < 8 || left + 8 > width) {
#pragma unroll
    for (int k = 0; k < quad_rows + 2; ++k) {
      for (int i = 0; i < 12; ++i) {
        const int y = top + k - 1;
        const int x = left - shift(k - 1, 0, remainder) + i - 4;
        if (y < 0 || y >= height || x < 0 || x >= width) {
          pixels[k][i] = 0;
        } else if (!can_load_quads) {
          pixels[k][i] = image[y * width + x];
        }
      }
    }
  }

#pragma unroll
  for (int k = 0; k < quad_rows; ++k) {
    float sums[4] = {};
    for (int j = 0; j < 3; ++j) {
      const int first = 3 + shift(k + j - 1, 0, remainder) - shift(k, 0, remainder);
      for (int i = 0; i < 3; ++i) {
        for (int c = 0; c < 4; ++c) sums[c] += weights[j * 3 + i] * pixels[k + j][first + i + c];
      }
    }
    const int y = top + k;
    const int x = left - shift(k, 0, remainder);
    if (y < height && x >= 0 && x + 4 <= width) {
      *reinterpret_cast<float4*>(&out[y * width + x]) = {sums[0], sums[1], sums[2], sums[3]};
    } else {
      for (int c = 0; c < 4; ++c) {
        if (y < height && x + c >= 0 && x + c < width) out[y * width + x + c] = sums[c];
      }
    }
  }
}

void launch_3x3(const float* image, float* out, int height, int width) {
  const std::array kernels = {convolve_3x3<0>, convolve_3x3<1>, convolve_3x3<2>, convolve_3x3<3>};
  const int columns = width % 4 == 0 ? width : width + 3;
  const dim3 blocks((columns + 4 * threads - 1) / (4 * threads),
                    (height + quad_rows - 1) / quad_rows);
  kernels[width % 4]<<<blocks, threads>>>(image, out, height, width);
}

// Launches the kernel that was compiled for `wanted`, which is from 2 to `radius`.
template <int radius>
void launch_tiles(const float* image, float* out, int height, int width, int wanted) {
  if constexpr (radius > 2) {
    if (wanted < radius) return launch_tiles<radius - 1>(image, out, height, width, wanted);
  }
  constexpr int strip = radius == 2 ? 16 : radius <= 6 ? 32 : 48;
  const dim3 blocks((width + threads - 1) / threads, (height + strip - 1) / strip);
  convolve_tiles<radius, strip><<<blocks, threads>>>(image, out, height, width);
}

void convolve(const float* image, const float* mask, float* out, int height, int width,
              int radius) {
  const int side = 2 * radius + 1;
  cudaMemcpyToSymbolAsync(weights, mask, side * side * sizeof(float), 0, cudaMemcpyDeviceToDevice);
  if (radius == 1) return launch_3x3(image, out, height, width);
  launch_tiles<max_radius>(image, out, height, width, radius);
}
