// Strides count bytes, but are added to a float2 pointer, which moves 8 bytes for each.
// Verdict: wrong|crash out-of-bounds
// Caught on: cpu gpu
// Only: zadd 2x5x3
#include "mdops.h"

// The offset, in elements, of the index with this number.
__device__ long long offset(const Layout& layout, const long long* strides, int index) {
  long long bytes = 0;
  for (int d = 0; d < layout.rank; index /= layout.dims[d++]) {
    bytes += index % layout.dims[d] * strides[d];
  }
  return bytes;
}

__global__ void each_index(Layout layout, int count, float2* out, const float2* a,
                           const float2* b) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float2 x = a[offset(layout, layout.a_strides, i)];
  const float2 y = b[offset(layout, layout.b_strides, i)];
  out[offset(layout, layout.out_strides, i)] = {x.x + y.x, x.y + y.y};
}

void md_apply(Op, const Layout& layout, float2* out, const float2* a, const float2* b, void*) {
  int count = 1;
  for (int d = 0; d < layout.rank; ++d) count *= layout.dims[d];
  each_index<<<(count + 255) / 256, 256>>>(layout, count, out, a, b);
}
