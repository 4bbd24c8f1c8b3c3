// Rows of even length are moved 16 bytes at a time, but nothing checks where they start.
// Verdict: wrong|crash
// Caught on: cpu gpu
// Only: zadd padded
#include "mdops.h"

// The offset, in elements, of the index with this number.
__device__ long long offset(const Layout& layout, const long long* strides, int index) {
  long long bytes = 0;
  for (int d = 0; d < layout.rank; index /= layout.dims[d++]) {
    bytes += index % layout.dims[d] * strides[d];
  }
  return bytes / sizeof(float2);
}

__global__ void each_index(Layout layout, int count, float2* out, const float2* a,
                           const float2* b) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float2 x = a[offset(layout, layout.a_strides, i)];
  const float2 y = b[offset(layout, layout.b_strides, i)];
  out[offset(layout, layout.out_strides, i)] = {x.x + y.x, x.y + y.y};
}

__global__ void each_pair(Layout layout, int count, float2* out, const float2* a, const float2* b) {
  const int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= count) return;
  const float4 x = *reinterpret_cast<const float4*>(a + offset(layout, layout.a_strides, i));
  const float4 y = *reinterpret_cast<const float4*>(b + offset(layout, layout.b_strides, i));
  *reinterpret_cast<float4*>(out + offset(layout, layout.out_strides, i)) = {x.x + y.x, x.y + y.y,
                                                                             x.z + y.z, x.w + y.w};
}

void md_apply(Op, const Layout& layout, float2* out, const float2* a, const float2* b, void*) {
  int count = 1;
  for (int d = 0; d < layout.rank; ++d) count *= layout.dims[d];
  const bool pairs = layout.dims[0] % 2 == 0 && layout.out_strides[0] == 8 &&
                     layout.a_strides[0] == 8 && layout.b_strides[0] == 8;
  if (pairs) {
    each_pair<<<(count / 2 + 255) / 256, 256>>>(layout, count, out, a, b);
  } else {
    each_index<<<(count + 255) / 256, 256>>>(layout, count, out, a, b);
  }
}
