// Pins host memory that another process shares, which cudaMallocHost cannot give.
#pragma once

#include <memory>

#include "harness/device/check.h"

namespace wg {

// The memory stays pinned for as long as this lives.
using Pin = std::unique_ptr<char, void (*)(void*)>;

// Null if the memory cannot be pinned, or if kernels could not use its address as it is.
inline Pin pin([[maybe_unused]] char* start, [[maybe_unused]] size_t bytes) {
#if WG_GPU
  if (device_attribute(cudaDevAttrCanUseHostPointerForRegisteredMem) != 0 &&
      cudaHostRegister(start, bytes, cudaHostRegisterDefault) == cudaSuccess) {
    return {start, [](void* gone) { cudaHostUnregister(gone); }};
  }
  cudaGetLastError();
#endif
  return {nullptr, nullptr};
}

}  // namespace wg
