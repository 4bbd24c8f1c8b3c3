// Correct uses of each kind of memory.
#include "case.h"

extern __shared__ int file_scope_cells[];

namespace memory {

__global__ void add(const float* __restrict__ a, const float* __restrict__ b, float* sum, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum[i] = __ldg(&a[i]) + 2 * b[i];
  }
}
CASE(grid_stride_loop) {
  float* const sum = unwritten<float>("sum", 1000);
  add<<<3, 96>>>(numbers<float>("a", 1000), numbers<float>("b", 1001) + 1, sum, 1000);
  show("sum", sum, 1000);
}

__global__ void coordinates(int* out) {
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  // The first lane of each warp tells how threads are dealt to warps.
  out[block * 60 + thread] = 1000 * __shfl_sync(__activemask(), thread, 0) + 100 * blockIdx.z +
                             10 * threadIdx.z + threadIdx.y;
}
CASE(three_dimensions) {
  int* const out = unwritten<int>("out", 12 * 60);
  coordinates<<<dim3(2, 3, 2), dim3(5, 4, 3)>>>(out);
  show("out", out, 12 * 60);
}

__global__ void multiply(const float* a, const float* b, float* c, int n) {
  constexpr int tile = 16;
  __shared__ float a_tile[tile][tile], b_tile[tile][tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    b_tile[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}
CASE(static_shared_tiles) {
  constexpr int n = 35;
  float* const c = unwritten<float>("c", n * n);
  multiply<<<dim3(3, 3), dim3(16, 16)>>>(numbers<float>("a", n * n), numbers<float>("b", n * n), c,
                                         n);
  show("c", c, n * n);
}

__global__ void carve(const int* in, double* out) {
  extern __shared__ __align__(8) unsigned char bytes[];
  auto* const halves = reinterpret_cast<double*>(bytes);
  auto* const wholes = reinterpret_cast<int*>(halves + blockDim.x);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  halves[threadIdx.x] = in[i] / 2.0;
  wholes[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = halves[blockDim.x - 1 - threadIdx.x] + wholes[(threadIdx.x + 1) % blockDim.x];
}
CASE(dynamic_shared_of_two_types) {
  double* const out = unwritten<double>("out", 120);
  carve<<<3, 40, 40 * 12>>>(numbers<int>("in", 120), out);
  show("out", out, 120);
}

__shared__ int file_scope_first;
__device__ int mirrored() {
  return file_scope_cells[blockDim.x - 1 - threadIdx.x] * file_scope_first;
}
__global__ void mirror(int* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  file_scope_cells[threadIdx.x] = data[i];
  if (threadIdx.x == 0) file_scope_first = data[i];
  __syncthreads();
  data[i] = mirrored();
}
CASE(shared_at_file_scope) {
  int* const data = numbers<int>("data", 192);
  mirror<<<3, 64, 64 * sizeof(int)>>>(data);
  show("data", data, 192);
}

__global__ void fill_large(int* out, int count) {
  extern __shared__ int cells[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) cells[i] = i;
  __syncthreads();
  out[threadIdx.x] = cells[count - 1 - threadIdx.x];
}
CASE(dynamic_shared_past_48_kb) {
  constexpr int bytes = 64 << 10;
  int* const out = unwritten<int>("out", 128);
  cudaFuncSetAttribute(fill_large, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  fill_large<<<1, 128, bytes>>>(out, bytes / sizeof(int));
  show("out", out, 128);
}

struct Padded {
  char tag;
  double weight;
};
__device__ Padded heavier(Padded item) {
  return {item.tag, item.weight + 1};
}
__global__ void pass_structs(double* out) {
  __shared__ Padded items[32], copies[32];
  __shared__ union {
    float real[32];
    int bits[32];
  } both;
  items[threadIdx.x].tag = static_cast<char>(threadIdx.x);
  items[threadIdx.x].weight = 0.25 * threadIdx.x;
  both.real[threadIdx.x] = static_cast<float>(threadIdx.x);
  __syncthreads();
  copies[threadIdx.x] = heavier(items[31 - threadIdx.x]);
  __syncthreads();
  const Padded item = copies[threadIdx.x ^ 1];
  out[threadIdx.x] = item.tag + item.weight + both.bits[threadIdx.x ^ 2];
}
CASE(shared_structs_with_padding) {
  double* const out = unwritten<double>("out", 32);
  pass_structs<<<1, 32>>>(out);
  show("out", out, 32);
}

__global__ void write_bytes(unsigned char* out) {
  __shared__ unsigned char bytes[128];
  bytes[threadIdx.x] = threadIdx.x + blockIdx.x;
  __syncthreads();
  out[threadIdx.x * gridDim.x + blockIdx.x] = bytes[127 - threadIdx.x];
}
CASE(neighbouring_bytes_do_not_race) {
  auto* const out = unwritten<unsigned char>("out", 384);
  write_bytes<<<3, 128>>>(out);
  show("out", out, 384);
}

__constant__ float weights[3];
__constant__ int offsets[3] = {0, 2, 5};
__device__ const float scales[2] = {1, -1};
__global__ void filter(const float* in, float* out) {
  float sum = 0;
  for (int k = 0; k < 3; ++k) sum += weights[k] * in[threadIdx.x + offsets[k]];
  out[threadIdx.x] = sum * scales[threadIdx.x % 2];
}
CASE(constant_memory) {
  const float host[3] = {0.5F, 2, -4};
  cudaMemcpyToSymbol(weights, host, sizeof(host));
  float* const out = unwritten<float>("out", 32);
  filter<<<1, 32>>>(numbers<float>("in", 37), out);
  show("out", out, 32);
}

__device__ int total = 5, squares[16];
__global__ void accumulate() {
  atomicAdd(&total, threadIdx.x);
  squares[threadIdx.x] += threadIdx.x * threadIdx.x;
}
__global__ void double_each(int* data) {
  data[threadIdx.x] *= 2;
}
CASE(device_variables) {
  const int start = 100;
  cudaMemcpyToSymbol(squares, &start, sizeof(start), 3 * sizeof(int));
  accumulate<<<1, 16>>>();
  accumulate<<<1, 16>>>();
  int host = 0;
  cudaMemcpyFromSymbol(&host, total, sizeof(host));
  show("total", host);
  void* address = nullptr;
  cudaGetSymbolAddress(&address, squares);
  double_each<<<1, 16>>>(static_cast<int*>(address));
  show("squares", static_cast<int*>(address), 16);
}

__managed__ int factor;
__global__ void scale(int* managed, int* pinned) {
  pinned[threadIdx.x] = managed[threadIdx.x] *= factor;
}
CASE(managed_and_pinned_memory) {
  int *managed = nullptr, *pinned = nullptr;
  cudaMallocManaged(&managed, 8 * sizeof(int));
  cudaMallocHost(&pinned, 8 * sizeof(int));
  for (int i = 0; i < 8; ++i) managed[i] = i;
  factor = 3;
  scale<<<1, 8>>>(managed, pinned);
  cudaDeviceSynchronize();
  show("managed", managed[7]);
  show("pinned", pinned[5]);
  cudaFree(managed);
  cudaFreeHost(pinned);
}

__global__ void use_heap(int* out) {
  auto* const first = static_cast<int*>(malloc(4 * sizeof(int)));
  int* const second = new int[4];
  for (int i = 0; i < 4; ++i) first[i] = second[i] = threadIdx.x + i;
  out[threadIdx.x] = first[threadIdx.x % 4] * second[threadIdx.x % 3];
  free(first);
  delete[] second;
}
CASE(device_heap) {
  int* const out = unwritten<int>("out", 32);
  use_heap<<<1, 32>>>(out);
  show("out", out, 32);
}

__global__ void copy_rows(const int* in, int* out) {
  int row[6];
  memcpy(row, in + 6 * threadIdx.x, sizeof(row));
  memset(out + 8 * threadIdx.x, 0, 8 * sizeof(int));
  row[row[0] % 6] = -1;
  memcpy(out + 8 * threadIdx.x + 1, row, sizeof(row));
}
CASE(memcpy_and_memset_in_a_kernel) {
  int* const out = unwritten<int>("out", 8 * 32);
  copy_rows<<<1, 32>>>(numbers<int>("in", 6 * 32), out);
  show("out", out, 8 * 32);
}

__global__ void shuffle_parts(const float4* in, float4* out, float3* triples, uchar4* bytes) {
  const float4 v = in[threadIdx.x];
  out[threadIdx.x] = make_float4(v.w, v.z, v.y, v.x);
  triples[threadIdx.x] = {v.x + v.y, v.z, v.w};
  bytes[threadIdx.x] = make_uchar4(v.x, v.y, v.z, sizeof(double2) + alignof(int2) + alignof(int3));
}
CASE(vector_types) {
  auto* const out = unwritten<float>("out", 128);
  auto* const triples = unwritten<float>("triples", 96);
  auto* const bytes = unwritten<unsigned char>("bytes", 128);
  shuffle_parts<<<1, 32>>>(reinterpret_cast<float4*>(numbers<float>("in", 128)),
                           reinterpret_cast<float4*>(out), reinterpret_cast<float3*>(triples),
                           reinterpret_cast<uchar4*>(bytes));
  show("out", out, 128);
  show("triples", triples, 96);
  show("bytes", bytes, 128);
}

}  // namespace memory
