// This is the only file that you edit. README.md has the task and hints.
#include "example.h"

void solve(const float* x, const float* y, float* z, int n) {
  // TODO: write a kernel that sets z[i] = x[i] * y[i], and launch it here.
}
