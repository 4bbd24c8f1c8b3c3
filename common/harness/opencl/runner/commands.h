// The commands that host code enqueues, and the time that they take by two clocks.
#pragma once

#include <functional>
#include <utility>

#include "harness/device/wall_clock.h"
#include "harness/opencl/device.h"

namespace wg {

class Commands {
 public:
  // Enqueues one command, and gives its event.
  using Command = std::function<cl_int(cl_event*)>;

  // From now on, commands wait for `release`. The time that host code takes to send them, which is
  // long from another process, then leaves no gaps between them.
  void hold() { is_holding_ = true; }
  bool is_holding() const { return is_holding_; }
  size_t held_count() const { return held_.size(); }

  cl_int submit(const Command& command) {
    if (is_holding_) {
      held_.push_back(command);
      return CL_SUCCESS;
    }
    const double now = wall_ms();
    if (!first_ || is_unfinished(preamble_)) started_ms_ = now;
    cl_event event = nullptr;
    const cl_int status = command(&event);
    if (status != CL_SUCCESS) return status;
    last_ = {event, clReleaseEvent};
    if (!first_) first_ = last_;
    return CL_SUCCESS;
  }

  // Starts a new span of time with the commands that were held. Gives the first failure among them.
  // `preamble` is the last of the runner's own commands before them, or null.
  cl_int release(SharedEvent preamble) {
    is_holding_ = false;
    first_ = last_ = nullptr;
    preamble_ = std::move(preamble);
    cl_int status = CL_SUCCESS;
    for (const Command& command : std::exchange(held_, {})) {
      if (status == CL_SUCCESS) status = submit(command);
    }
    if (first_ && is_unfinished(preamble_)) {
      cl_event event = preamble_.get();
      clWaitForEvents(1, &event);
      started_ms_ = wall_ms();
    }
    return status;
  }

  // Negative if the last command has failed, which some drivers' clFinish does not say.
  cl_int last_status() const { return status_of(last_); }

  // On the host's clock, since the last moment at which the first command cannot have started.
  double host_span_ms() const { return first_ ? wall_ms() - started_ms_ : 0; }

  // From the start of the first command to the end of the last, once all have finished.
  double span_ms() const {
    if (!first_) return 0;
    return elapsed_ms(first_.get(), CL_PROFILING_COMMAND_START, last_.get(),
                      CL_PROFILING_COMMAND_END);
  }

 private:
  static cl_int status_of(const SharedEvent& event) {
    cl_int status = CL_COMPLETE;
    if (event) {
      clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                     nullptr);
    }
    return status;
  }
  static bool is_unfinished(const SharedEvent& event) { return status_of(event) > CL_COMPLETE; }

  bool is_holding_ = false;
  std::vector<Command> held_;
  SharedEvent preamble_, first_, last_;
  double started_ms_ = 0;
};

}  // namespace wg
