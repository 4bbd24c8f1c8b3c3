#pragma once

#include <cuda_runtime.h>

// out[i] = 3 * in[i] for i < n.
void triple(const float* in, float* out, int n);
// Optional, and not timed.
void plan(int n);
