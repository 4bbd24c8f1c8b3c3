// The judge works on the host for small cases and on the GPU for large ones. This file lets one
// piece of code do both.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "harness/device/check.h"

// Marks a function or lambda that runs in either place.
#if WG_GPU
#define WG_BOTH __host__ __device__
#else
#define WG_BOTH
#endif

namespace wg {

enum class Place { host, device };

using Memory = std::unique_ptr<char, void (*)(void*)>;
Memory allocate(Place place, size_t bytes);

// `place` is Place::device if either side is on the GPU. Work there is queued, not waited for.
void copy(Place place, void* to, const void* from, size_t bytes);
void fill(Place place, void* to, int byte, size_t bytes);
void finish(Place place);

// Splits [0, count) into at most `host_parts` ranges, and works through them in parallel.
constexpr size_t host_parts = 16;
void for_each_part(size_t count, const std::function<void(size_t part, size_t, size_t)>& work);

// Calls body(i) for every i below `count`, in parallel and in no order.
template <class Body>
void for_each(Place place, size_t count, Body body);

// Adds up term(i) for every i below `count`, in an order that depends on `count` alone.
template <class Total, class Term>
Total total(Place place, size_t count, Term term);

constexpr size_t total_blocks = 2048;
constexpr size_t largest_total_bytes = 128;
void* block_totals_memory();

// In a build for a GPU, these two launch kernels, so only a .cu file can use them.
#if !WG_GPU || defined(__CUDACC__)

#if WG_GPU
constexpr unsigned block_threads = 256;

inline unsigned blocks_for(size_t count, size_t most) {
  return static_cast<unsigned>(
      std::clamp<size_t>((count + block_threads - 1) / block_threads, 1, most));
}

template <class Body>
__global__ void for_each_kernel(size_t count, Body body) {
  const size_t stride = size_t{gridDim.x} * block_threads;
  for (size_t i = size_t{blockIdx.x} * block_threads + threadIdx.x; i < count; i += stride) body(i);
}

template <class Total, class Term>
__global__ void total_kernel(size_t count, Term term, Total* block_totals) {
  __shared__ Total totals[block_threads];
  Total total{};
  const size_t stride = size_t{gridDim.x} * block_threads;
#pragma unroll 4
  for (size_t i = size_t{blockIdx.x} * block_threads + threadIdx.x; i < count; i += stride) {
    total += term(i);
  }
  totals[threadIdx.x] = total;
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) totals[threadIdx.x] += totals[threadIdx.x + half];
  }
  if (threadIdx.x == 0) block_totals[blockIdx.x] = totals[0];
}
#endif

template <class Body>
void for_each([[maybe_unused]] Place place, size_t count, Body body) {
#if WG_GPU
  if (place == Place::device) {
    for_each_kernel<<<blocks_for(count, 1 << 20), block_threads>>>(count, body);
    check(cudaGetLastError(), "starting a kernel of the judge");
    return;
  }
#endif
  for_each_part(count, [&](size_t, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) body(i);
  });
}

template <class Total, class Term>
Total total([[maybe_unused]] Place place, size_t count, Term term) {
  std::vector<Total> parts(host_parts);
#if WG_GPU
  static_assert(sizeof(Total) <= largest_total_bytes);
  if (place == Place::device) {
    parts.resize(blocks_for(count, total_blocks));
    auto* on_device = static_cast<Total*>(block_totals_memory());
    total_kernel<<<parts.size(), block_threads>>>(count, term, on_device);
    check(cudaGetLastError(), "starting a kernel of the judge");
    copy(place, parts.data(), on_device, parts.size() * sizeof(Total));
    finish(place);
  }
#endif
  if (place == Place::host) {
    for_each_part(count, [&](size_t part, size_t begin, size_t end) {
      Total sum{};
      for (size_t i = begin; i < end; ++i) sum += term(i);
      parts[part] = sum;
    });
  }
  Total sum{};
  for (const Total& part : parts) sum += part;
  return sum;
}

#endif

}  // namespace wg
