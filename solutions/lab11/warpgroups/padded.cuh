// A matrix as TMA sees it. TMA needs rows that start on 16-byte boundaries, so a matrix whose rows
// do not is replaced by a copy with gaps between the rows. TMA never touches the gaps.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "gpuerrors.h"

// A block of 128 threads copies 1,024 cells of one row.
template <class T>
__global__ void copy_rows(T* to, int to_pitch, const T* from, int from_pitch, int width) {
  const int x = blockIdx.x * 1024 + threadIdx.x;
  T cells[8];
  for (int i = 0; i < 8; ++i) {
    if (x + 128 * i < width) cells[i] = from[blockIdx.y * from_pitch + x + 128 * i];
  }
  for (int i = 0; i < 8; ++i) {
    if (x + 128 * i < width) to[blockIdx.y * to_pitch + x + 128 * i] = cells[i];
  }
}

// By default, the pool of cudaMallocAsync gives up its memory whenever the host waits for the GPU.
inline void keep_freed_memory() {
  cudaMemPool_t pool = nullptr;
  uint64_t threshold = UINT64_MAX;
  HANDLE_ERROR(cudaDeviceGetDefaultMemPool(&pool, 0));
  HANDLE_ERROR(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

// T is __half or float.
template <class T>
class Padded {
 public:
  Padded(const T* matrix, int height, int width)
      : cells_(const_cast<T*>(matrix)), height_(height), width_(width), pitch_(width) {
    if (width * sizeof(T) % 16 == 0) return;
    pitch_ = (width + 63) / 64 * 64;
    keep_freed_memory();
    HANDLE_ERROR(cudaMallocAsync(&cells_, sizeof(T) * height * pitch_, nullptr));
  }
  ~Padded() {
    if (is_copy()) cudaFreeAsync(cells_, nullptr);
  }
  Padded(const Padded&) = delete;
  Padded& operator=(const Padded&) = delete;

  bool is_copy() const { return pitch_ != width_; }

  void load(const T* matrix) {
    if (is_copy()) copy_rows<<<copy_blocks(), 128>>>(cells_, pitch_, matrix, width_, width_);
  }

  // compute-sanitizer does not see the stores of TMA, and would take a copy for uninitialised.
  void clear() {
    if (is_copy()) cudaMemsetAsync(cells_, 0, sizeof(T) * height_ * pitch_);
  }

  void store(T* matrix) const {
    if (is_copy()) copy_rows<<<copy_blocks(), 128>>>(matrix, width_, cells_, pitch_, width_);
  }

  // Tells TMA to move boxes that have `box_rows` rows of 128 bytes.
  CUtensorMap tensor_map(int box_rows) const {
    static const auto encode = [] {
      void* function = nullptr;
      HANDLE_ERROR(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                                    cudaEnableDefault));
      return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
    }();
    const auto type =
        sizeof(T) == 2 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    const cuuint64_t sides[] = {cuuint64_t(width_), cuuint64_t(height_)};
    const cuuint64_t row_bytes[] = {pitch_ * sizeof(T)};
    const cuuint32_t box[] = {128 / sizeof(T), cuuint32_t(box_rows)};
    const cuuint32_t steps[] = {1, 1};
    CUtensorMap map;
    const CUresult status =
        encode(&map, type, 2, cells_, sides, row_bytes, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
               CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
               CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    HANDLE_ERROR(status == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue);
    return map;
  }

 private:
  dim3 copy_blocks() const { return dim3((width_ + 1023) / 1024, height_); }

  T* cells_;
  int height_, width_, pitch_;
};
