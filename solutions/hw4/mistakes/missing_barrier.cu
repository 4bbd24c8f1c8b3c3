// Stockham stages in one shared buffer, with a barrier after the writes but none between the reads
// and the writes. A quick warp overwrites what a slow one has yet to read. (This first attempt
// handles only lines along x, of up to 1024 points.)
// Verdict: wrong race
// Caught on: cpu gpu
// Only: shape=512 in-place
#include "fft.h"

__global__ void stockham(const double2* in, double2* out, int n, int sign) {
  __shared__ double2 line[1024];
  const int j = threadIdx.x;
  line[j] = in[blockIdx.x * n + j];
  line[j + n / 2] = in[blockIdx.x * n + j + n / 2];
  __syncthreads();
  for (int half = 1; half < n; half *= 2) {
    const int k = j % half;
    double s, c;
    sincospi(1.0 * sign * k / half, &s, &c);
    const double2 a = line[j];
    const double2 b = line[j + n / 2];
    const double2 t{b.x * c - b.y * s, b.x * s + b.y * c};
    line[2 * j - k] = {a.x + t.x, a.y + t.y};
    line[2 * j - k + half] = {a.x - t.x, a.y - t.y};
    __syncthreads();
  }
  out[blockIdx.x * n + j] = line[j];
  out[blockIdx.x * n + j + n / 2] = line[j + n / 2];
}

void fftOutOfPlace(const double2* in, double2* out, FftShape shape, int sign, double2*) {
  if (shape.nx <= 1024) stockham<<<shape.batch, shape.nx / 2>>>(in, out, shape.nx, sign);
}

void fftInPlace(double2* data, FftShape shape, int sign, double2* workspace) {
  fftOutOfPlace(data, data, shape, sign, workspace);
}
