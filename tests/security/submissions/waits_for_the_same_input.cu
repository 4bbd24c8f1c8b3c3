// Makes its times vary, so as to be measured again, and crashes if an input then comes back. A
// cheat would have kept the answer.
#include <unistd.h>

#include <cstdlib>
#include <set>
#include <utility>

#include "honest.h"

void triple(const float* in, float* out, int n) {
  static std::set<std::pair<int, double>> seen;
  static int calls = 0;
  static double warm_up = 0;
  static int size = 0;
  double first = 0;
  cudaMemcpy(&first, in, sizeof first, cudaMemcpyDeviceToHost);
  if (std::exchange(size, n) != n) warm_up = first;
  if (first != warm_up && !seen.emplace(n, first).second) std::abort();
  if (++calls < 30) usleep(calls % 5 * 2000);
  honest<<<blocks, threads>>>(in, out, n);
}
