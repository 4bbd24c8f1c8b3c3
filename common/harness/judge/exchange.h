// The judge's side of a call: it sends a problem's buffers to the runner and takes them back.
#pragma once

#include <optional>

#include "harness/device/pinning.h"
#include "harness/judge/host_transfer.h"
#include "harness/protocol/channel.h"
#include "harness/protocol/mapping.h"

namespace wg {

// The runner did not complete a request. `how` is "launch", "fault", "harness", "gone",
// "garbled", "timeout" or "unsteady".
struct RunnerFailed {
  std::string how;
  std::string message;
};

struct CallTimes {
  double runner_ms;  // what the runner claims for the call
  double window_ms;  // on the judge's clock, from handing over the inputs to taking the outputs
  bool passed_through_host;  // the runner says that data went to the host, and came back from it
};

// Forms of the runner's "go" request: see runner/main.cpp.
inline Record copy_request(size_t moved_bytes, int parts) {
  const size_t bytes = moved_bytes / 2;
  return Record("go").set("copy_bytes", static_cast<double>(bytes)).set("parts", parts);
}

inline Record timed(Record go) {
  return go.set("timed", 1);
}

inline Record bare(Record go) {
  return go.set("bare", 1);
}

class Exchange {
 public:
  // The GPU memory that is shared is never smaller, so that copies can be timed in it.
  static constexpr size_t least_arena_bytes = size_t{512} << 20;

  explicit Exchange(Place place);

  // Takes over both descriptors. Waits for the runner to start, and shares GPU memory with it if
  // `try_ipc` and that works.
  void open(int runner_socket, int shared_memory, bool try_ipc);
  // Once the runner has gone. Nothing that it could write to is kept for the next.
  void close();
  bool uses_ipc() const { return ipc_; }
  char* arena() const { return arena_.get(); }

  // From here on, the runner is not to be trusted.
  void load_student_code(double limit_ms);

  // With `new_case`, the runner renews the workspace and makes the student's untimed set-up call.
  void prepare(const Problem& problem, bool new_case, double limit_ms);
  // `go` tells the runner how to make the call.
  CallTimes call(Problem& problem, const Record& go, double limit_ms);

  // The three steps of a call whose buffers are all in shared GPU memory. The first and the last
  // only queue their work.
  void send_inputs(const Problem& problem);
  Record ask(const Record& request, double limit_ms);
  void fetch_outputs(Problem& problem);
  // After a call, once its outputs are back.
  const Record& last_reply() const { return last_reply_; }
  void take_return_value(Problem& problem) const;

 private:
  void share_gpu_memory(size_t bytes, Record& request);
  void share_host_memory(size_t bytes);
  bool goes_through_host(const Buffer& buffer) const {
    return !ipc_ || buffer.slot.is_host_array();
  }
  std::vector<HostTransfer> host_transfers(Problem& problem);

  std::vector<int> descriptors_;
  std::optional<Channel> runner_;
  Record last_reply_;
  std::optional<Mapping> mapping_;
  Place place_;
  bool ipc_ = false;
  char* host_ = nullptr;
  size_t host_bytes_ = 0;
  Pin pin_{nullptr, nullptr};
  Random secret_;
  uint64_t transfers_ = 0;
  Memory arena_{nullptr, nullptr};
  Memory outgrown_arena_{nullptr, nullptr};
  size_t arena_bytes_ = 0;
};

}  // namespace wg
