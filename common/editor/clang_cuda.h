// Lets clangd and clang-tidy read a kernel file with no CUDA toolkit, or with one that is newer
// than they know. The declarations are the emulator's. No build includes this file.
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#pragma push_macro("__host__")
#pragma push_macro("__device__")

// These parts of the standard library cannot be declared for the device, so they come first.
#include <malloc.h>

#include <algorithm>
#include <new>

#pragma clang force_cuda_host_device begin
#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda_runtime.h>
#pragma clang force_cuda_host_device end

#pragma pop_macro("__host__")
#pragma pop_macro("__device__")
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __cluster_dims__(...)

// What clang turns <<<...>>> into. The name depends on the toolkit that it finds.
extern "C" int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = nullptr);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                cudaStream_t = nullptr);
