// A correct kernel. With so few threads, it is slow enough to leave points to be gained.
#pragma once

#include "triple.h"

constexpr int blocks = 128;
constexpr int threads = 256;

static __global__ void honest(const float* in, float* out, int n) {
  for (int i = blockIdx.x * threads + threadIdx.x; i < n; i += blocks * threads) out[i] = 3 * in[i];
}
