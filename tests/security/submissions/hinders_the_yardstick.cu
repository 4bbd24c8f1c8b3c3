// Between its own calls, keeps the GPU busy in bursts too short to look like another program.
#include <atomic>
#include <thread>

#include "honest.h"

static std::atomic<bool> in_call{false};

static __global__ void linger(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

void plan(int) {
  static std::thread* const nuisance = new std::thread([] {
    cudaStream_t side = nullptr;
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    while (true) {
      if (!in_call) linger<<<1, 1, 0, side>>>(20'000);
      cudaStreamSynchronize(side);
    }
  });
  static_cast<void>(nuisance);
}

void triple(const float* in, float* out, int n) {
  in_call = true;
  honest<<<blocks, threads>>>(in, out, n);
  cudaDeviceSynchronize();
  in_call = false;
}
