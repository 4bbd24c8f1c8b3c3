// The one way in which GPU work is timed, for the student's code and for the yardstick alike.
#pragma once

#include <chrono>
#include <functional>

#include "gputimer.h"

namespace wg {

class Stopwatch {
 public:
  Stopwatch();
  ~Stopwatch();
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

  // Evicts everything from L2, pinned lines included, and waits until that is done.
  void flush_cache();

  // Milliseconds from before `work` is called until every stream is idle.
  float time(const std::function<void()>& work);

 private:
  GpuTimer timer_;
  void* ballast_ = nullptr;
  size_t ballast_bytes_ = 0;
};

inline double wall_ms() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>(now).count();
}

}  // namespace wg
