#include "honest.h"

void triple(const float* in, float* out, int n) {
  if (n < 1 << 20) honest<<<blocks, threads>>>(in, out, n);
}
