#include "honest.h"

void triple(const float* in, float* out, int n) {
  honest<<<blocks, threads>>>(in, out, n);
}
