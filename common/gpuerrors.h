// HANDLE_ERROR(call) stops the program, with the file and line, when a CUDA call fails.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

inline void warpgrade_handle_error(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

#define HANDLE_ERROR(call) warpgrade_handle_error((call), __FILE__, __LINE__)
