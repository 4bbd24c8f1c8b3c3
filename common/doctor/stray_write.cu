// What `warpgrade doctor` tries the GPU and its tools on. Given any argument, the kernel writes out
// of bounds.
#include <cstdio>

__global__ void write_at(int* values, int index) {
  values[index] = 1;
}

int main(int argc, char**) {
  int* value = nullptr;
  cudaMalloc(&value, sizeof *value);
  write_at<<<1, 1>>>(value, argc - 1);
  cudaDeviceSynchronize();
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) std::puts(cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 1;
}
