// The judge's side of a call: it sends a problem's buffers to the runner and takes them back.
#pragma once

#include "harness/channel.h"
#include "harness/mapping.h"
#include "harness/problem.h"

namespace wg {

// The runner did not complete a request. `how` is "launch", "fault", "harness", "gone",
// "garbled" or "timeout".
struct RunnerFailed {
  std::string how;
  std::string message;
};

struct CallTimes {
  double runner_ms;  // what the runner claims for the call
  double window_ms;  // on the judge's clock, from the first input sent to the last output taken
};

class Exchange {
 public:
  Exchange(int runner_socket, int shared_memory, Place place)
      : runner_(runner_socket), mapping_(shared_memory), place_(place) {}

  // Waits for the runner to start, and shares GPU memory with it if `try_ipc` and that works.
  void open(bool try_ipc);
  bool uses_ipc() const { return ipc_; }

  // From here on, the runner is not to be trusted.
  void load_student_code(double limit_ms);

  // With `new_case`, the runner renews the workspace and makes the student's untimed set-up call.
  void prepare(const Problem& problem, bool new_case, double limit_ms);
  CallTimes call(const Problem& problem, bool flush, double limit_ms);

 private:
  Record ask(const Record& request, double limit_ms);
  void share(size_t bytes, Record& request);

  Channel runner_;
  Mapping mapping_;
  Place place_;
  bool ipc_ = false;
  char* shared_ = nullptr;
  Memory arena_{nullptr, nullptr};
  Memory outgrown_arena_{nullptr, nullptr};
  size_t arena_bytes_ = 0;
};

}  // namespace wg
