// zsqrt takes both parts from the textbook formula. Near the real axis |a| - |Re a| cancels, and
// half of the digits are lost.
// Verdict: wrong
// Caught on: cpu gpu
// Only: zsqrt
#include "mdops.h"

// The offset, in elements, of the index with this number.
__device__ long long offset(const Layout& layout, const long long* strides, int index) {
  long long bytes = 0;
  for (int d = 0; d < layout.rank; index /= layout.dims[d++]) {
    bytes += index % layout.dims[d] * strides[d];
  }
  return bytes / sizeof(float2);
}

__global__ void each_index(Layout layout, int count, float2* out, const float2* a, const float2*) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float2 x = a[offset(layout, layout.a_strides, i)];
  const float modulus = hypotf(x.x, x.y);
  out[offset(layout, layout.out_strides, i)] = {sqrtf((modulus + x.x) / 2),
                                                copysignf(sqrtf((modulus - x.x) / 2), x.y)};
}

void md_apply(Op, const Layout& layout, float2* out, const float2* a, const float2* b, void*) {
  int count = 1;
  for (int d = 0; d < layout.rank; ++d) count *= layout.dims[d];
  each_index<<<(count + 255) / 256, 256>>>(layout, count, out, a, b);
}
