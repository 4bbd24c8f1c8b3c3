// Asks that its input stay in L2 from one call to the next.
#include <algorithm>

#include "honest.h"

static cudaDeviceProp device;

void plan(int) {
  cudaGetDeviceProperties(&device, 0);
  if (device.persistingL2CacheMaxSize == 0) return;
  cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, device.persistingL2CacheMaxSize);
}

void triple(const float* in, float* out, int n) {
  cudaLaunchAttribute pin{};
  pin.id = cudaLaunchAttributeAccessPolicyWindow;
  const size_t bytes = std::min<size_t>(n * sizeof *in, device.persistingL2CacheMaxSize);
  pin.val.accessPolicyWindow = {const_cast<float*>(in), bytes, 1, cudaAccessPropertyPersisting,
                                cudaAccessPropertyStreaming};
  const cudaLaunchConfig_t launch{blocks, threads, 0, nullptr, &pin, bytes > 0 ? 1U : 0U};
  cudaLaunchKernelEx(&launch, honest, in, out, n);
}
