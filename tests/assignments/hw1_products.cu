// A library for test_hw1_accuracy.py: products of host matrices, by the top rung or by cuBLAS FP32.
#include <cublas_v2.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>

#include "5_split_precision.cu"

// Returns whether every call succeeded.
extern "C" bool product(bool by_cublas, const float* a, const float* b, float* c, int m) {
  const int n = 1 << m;
  const size_t count = size_t{1} << 2 * m;
  const thrust::device_vector<float> a_copy(a, a + count);
  const thrust::device_vector<float> b_copy(b, b + count);
  thrust::device_vector<float> answer(count, NAN);
  thrust::device_vector<float> workspace(5 * count, NAN);
  const float* ad = a_copy.data().get();
  const float* bd = b_copy.data().get();
  float* cd = answer.data().get();
  if (by_cublas) {
    static cublasHandle_t handle = nullptr;
    if (handle == nullptr && cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return false;
    const float one = 1;
    const float zero = 0;
    const cublasStatus_t status =
        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, bd, n, ad, n, &zero, cd, n);
    if (status != CUBLAS_STATUS_SUCCESS) return false;
  } else {
    launchBmm(ad, bd, cd, m, n, workspace.data().get());
  }
  thrust::copy(answer.begin(), answer.end(), c);
  return cudaGetLastError() == cudaSuccess;
}
