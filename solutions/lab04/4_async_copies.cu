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

__constant__ float weights[max_mask_side * max_mask_side];

// How many pixels after the start of a quad the pixel (y, x) lies. It repeats every 4 rows.
__device__ int shift(int y, int x, int width) {
  return (y * width + x) & 3;
}

// Starts to fill `tile` from the image, whose pixel (top + k, left) goes to tile[k][its shift].
template <int threads, int rows, int columns>
__device__ void start_copies(float (&tile)[rows][columns], const float* image, int height,
                             int width, int top, int left) {
  if (top >= 0 && top + rows <= height && left >= 3 && left + columns <= width) {
    constexpr int quads = columns / 4;
#pragma unroll
    for (unsigned first = 0; first < rows * quads; first += threads) {
      const unsigned k = first + threadIdx.x;
      const unsigned pixel = top * width + left + k / quads * width + k % quads * 4;
      if (k < rows * quads) __pipeline_memcpy_async(&tile[0][0] + 4 * k, &image[pixel & ~3U], 16);
    }
  } else {  // Only the few tiles at the image's border need checks.
    for (int k = threadIdx.x / 32; k < rows; k += threads / 32) {
      const int y = top + k;
      for (int i = threadIdx.x % 32; i < columns; i += 32) {
        const int x = left - shift(y, left, width) + i;
        if (y >= 0 && y < height && x >= 0 && x < width) {
          __pipeline_memcpy_async(&tile[k][i], &image[y * width + x], sizeof(float));
        } else {
          tile[k][i] = 0;
        }
      }
    }
  }
  __pipeline_commit();
}

template <int radius, int threads, int strip>
__global__ void __launch_bounds__(threads, 512 / threads)
    convolve_tiles(const float* __restrict__ image, float* __restrict__ out, int height,
                   int width) {
  static_assert(threads % 4 == 0 && strip % 4 == 0, "Every tile must have the same shifts.");
  constexpr int side = 2 * radius + 1;
  constexpr int columns = threads + 2 * radius + 3;
  __shared__ __align__(16) float tile[strip + 2 * radius][(columns + 3) / 4 * 4];
  const int top = blockIdx.y * strip;
  const int left = blockIdx.x * threads;
  start_copies<threads>(tile, image, height, width, top - radius, left - radius);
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
#pragma unroll
  for (int k = 0; k < strip; ++k) {
    if (top + k < height) out[(top + k) * width + left + x] = sums[k];
  }
}

// A thread computes one quad in each of four rows, from pixels that it holds in registers. A
// register cannot be chosen at run time, so the shifts must be constants: `remainder` is width % 4.
template <int remainder>
__global__ void convolve_3x3(const float* __restrict__ image, float* __restrict__ out, int height,
                             int width) {
  const int top = blockIdx.y * 4;
  const int left = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  const bool inside = top >= 1 && top + 5 <= height && left >= 8 && left + 8 <= width;

  // These are three quads of each of six rows. The thread's own quad is the middle one.
  __align__(16) float pixels[6][12];
  if (inside) {
#pragma unroll
    for (int k = 0; k < 6; ++k) {
      const int first = (top + k - 1) * width + left - shift(k - 1, 0, remainder) - 4;
      const auto* quads = reinterpret_cast<const float4*>(&image[first]);
      for (int i = 0; i < 3; ++i) reinterpret_cast<float4*>(pixels[k])[i] = quads[i];
    }
  } else {
#pragma unroll
    for (int k = 0; k < 6; ++k) {
      for (int i = 0; i < 12; ++i) {
        const int y = top + k - 1;
        const int x = left - shift(k - 1, 0, remainder) + i - 4;
        pixels[k][i] = y >= 0 && y < height && x >= 0 && x < width ? image[y * width + x] : 0;
      }
    }
  }

#pragma unroll
  for (int k = 0; k < 4; ++k) {
    float sums[4] = {};
    for (int j = 0; j < 3; ++j) {
      const int first = 3 + shift(k + j - 1, 0, remainder) - shift(k, 0, remainder);
      for (int i = 0; i < 3; ++i) {
        for (int c = 0; c < 4; ++c) sums[c] += weights[j * 3 + i] * pixels[k + j][first + i + c];
      }
    }
    const int y = top + k;
    const int x = left - shift(k, 0, remainder);
    if (inside) {
      *reinterpret_cast<float4*>(&out[y * width + x]) = {sums[0], sums[1], sums[2], sums[3]};
    } else {
      for (int c = 0; c < 4; ++c) {
        if (y < height && x + c >= 0 && x + c < width) out[y * width + x + c] = sums[c];
      }
    }
  }
}

void launch_3x3(const float* image, float* out, int height, int width) {
  constexpr int threads = 128;
  const std::array kernels = {convolve_3x3<0>, convolve_3x3<1>, convolve_3x3<2>, convolve_3x3<3>};
  const int columns = width % 4 == 0 ? width : width + 3;
  const dim3 blocks((columns + 4 * threads - 1) / (4 * threads), (height + 3) / 4);
  kernels[width % 4]<<<blocks, threads>>>(image, out, height, width);
}

// Launches the kernel that was compiled for `wanted`, which is from 2 to `radius`.
template <int radius>
void launch_tiles(const float* image, float* out, int height, int width, int wanted) {
  if constexpr (radius > 2) {
    if (wanted < radius) return launch_tiles<radius - 1>(image, out, height, width, wanted);
  }
  constexpr int threads = radius == 2 ? 256 : 128;
  constexpr int strip = radius == 2 ? 16 : radius <= 6 ? 32 : 48;
  const dim3 blocks((width + threads - 1) / threads, (height + strip - 1) / strip);
  convolve_tiles<radius, threads, strip><<<blocks, threads>>>(image, out, height, width);
}

void convolve(const float* image, const float* mask, float* out, int height, int width,
              int radius) {
  const int side = 2 * radius + 1;
  cudaMemcpyToSymbolAsync(weights, mask, side * side * sizeof(float), 0, cudaMemcpyDeviceToDevice);
  if (radius == 1) return launch_3x3(image, out, height, width);
  launch_tiles<max_radius>(image, out, height, width, radius);
}
