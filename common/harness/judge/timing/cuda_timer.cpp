// Times CUDA calls. The yardstick runs in the judge, and audit.h checks the runner's times.
#include "harness/judge/audit.h"
#include "harness/judge/judge.h"

namespace wg {
namespace {

// A program that takes this share of the GPU can move a score by about half a point.
constexpr double most_foreign_share = 0.02;

// In a longer call, the runner's flush, which it could skip, is under 1% of the window.
constexpr double longest_audited_call_ms = 12;
constexpr size_t least_slice_samples = 3;
constexpr size_t most_audit_samples = 11;
constexpr double audit_budget_ms = 2000;

class CudaTimer : public CaseTimer {
 public:
  // Runs a real kernel, so that a GPU which does not work shows at once.
  CudaTimer(Judge& judge, Exchange& exchange)
      : CaseTimer(judge, exchange), auditor_(exchange, stopwatch_, monitor_) {
    stopwatch_.time_cold([] {});
  }

  bool gpu_is_busy(double duration_ms) override;
  void calibrate(Pool& pool) override;
  double calibrate(Problem& problem) override;

 private:
  double time_yardstick(const Problem& problem) override;
  CallTimes timed_call(Problem& problem, double limit_ms) override {
    return exchange_.call(problem, timed(Record("go")), limit_ms);
  }
  double overhead_ms(const Problem& problem) const override {
    return auditor_.overhead_ms(problem);
  }
  std::optional<CheckedTime> audit(const Measurement& measurement, const Samples& samples) override;
  // Makes checked calls through `measure` until the estimate from its times agrees with the claim,
  // or is sure not to. It gives nothing if a call was wrong.
  std::optional<Estimate> estimate_from_calls(
      const Measurement& measurement, double claimed_ms, size_t least_samples,
      const std::function<double(Problem&)>& measure,
      const std::function<Estimate(const std::vector<double>&)>& estimate);
  void copy_bytes(double moved);

  Stopwatch stopwatch_;
  SliceMonitor monitor_;
  Auditor auditor_;
  Memory copy_space_{nullptr, nullptr};
};

bool CudaTimer::gpu_is_busy(double duration_ms) {
  // Under MPS there are no time slices, but a kernel still waits for room. So the wait counts too.
  const double start = wall_ms();
  const double share = monitor_.foreign_share(duration_ms);
  constexpr double slow_start_ms = 1;
  const auto starts_slowly = [&] {
    const double again = wall_ms();
    monitor_.foreign_share(0.01);
    return wall_ms() - again > slow_start_ms;
  };
  return share > most_foreign_share ||
         (wall_ms() - start > duration_ms + slow_start_ms && starts_slowly() && starts_slowly());
}

void CudaTimer::calibrate(Pool& pool) {
  auditor_.calibrate(pool);
}

double CudaTimer::calibrate(Problem& problem) {
  auditor_.calibrate(problem);
  time_yardstick(problem);  // the first call loads code and makes plans
  return time_yardstick(problem);
}

void CudaTimer::copy_bytes(double moved) {
  // The shared memory is idle between calls, and an 8 GB card has no room for more.
  char* const space = copy_space_ ? copy_space_.get() : exchange_.arena();
  constexpr size_t chunk_bytes = Exchange::least_arena_bytes / 2;
  // A copy reads and writes each byte, so it moves twice its length.
  for (auto left = static_cast<size_t>(moved / 2); left > 0;) {
    const size_t bytes = std::min(left, chunk_bytes);
    copy(Place::device, space + chunk_bytes, space, bytes);
    left -= bytes;
  }
}

double CudaTimer::time_yardstick(const Problem& problem) {
  if (!problem.yardstick && !exchange_.uses_ipc() && !copy_space_) {
    copy_space_ = allocate_noise(Exchange::least_arena_bytes);
  }
  const double milliseconds = stopwatch_.time_cold(
      [&] { problem.yardstick ? problem.yardstick() : copy_bytes(problem.work.bytes); });
  check(cudaGetLastError(), "running the yardstick");
  return milliseconds;
}

std::optional<Estimate> CudaTimer::estimate_from_calls(
    const Measurement& measurement, double claimed_ms, size_t least_samples,
    const std::function<double(Problem&)>& measure,
    const std::function<Estimate(const std::vector<double>&)>& estimate) {
  std::vector<double> measured_ms;
  const auto call = [&](Problem& problem) { measured_ms.push_back(measure(problem)); };
  const double started = wall_ms();
  do {
    if (!repeat(measurement, false, call)) return {};
  } while (measured_ms.size() < least_samples ||
           (claimed_ms < estimate(measured_ms).least_ms() &&
            measured_ms.size() < most_audit_samples &&
            (measured_ms.size() < 3 || wall_ms() - started < audit_budget_ms)));
  return estimate(measured_ms);
}

std::optional<CheckedTime> CudaTimer::audit(const Measurement& measurement,
                                            const Samples& samples) {
  const double claimed_ms = median(samples.runner_ms);
  const double overhead = overhead_ms(judge_.problem());
  std::vector<Estimate> estimates{{auditor_.hardware_floor_ms(judge_.problem())}};
  if (!measurement.request.fields.has("audit")) return check_time(claimed_ms, estimates);
  if (!auditor_.can_measure_window(judge_.problem())) {
    estimates.push_back(from_windows_with_copies(samples.judge_ms, overhead));
    return check_time(claimed_ms, estimates);
  }
  if (has_host_arrays(judge_.problem().slots())) {
    estimates.push_back(from_paired_windows(median(samples.judge_ms), samples.judge_ms,
                                            samples.runner_ms, overhead));
    measurement.result.set("window_ms", estimates.back().ms);
    return check_time(claimed_ms, estimates);
  }

  const auto add_estimate = [&](const char* name, auto measure, auto estimate, size_t least_calls) {
    const auto found = estimate_from_calls(
        measurement, claimed_ms, least_calls,
        [&](Problem& problem) { return (auditor_.*measure)(problem, measurement.limit_ms); },
        estimate);
    if (found) measurement.result.set(name, estimates.emplace_back(*found).ms);
    return found.has_value();
  };
  const auto of_windows = [&](const std::vector<double>& window_ms) {
    return from_windows(window_ms, overhead);
  };
  if (claimed_ms <= longest_audited_call_ms ||
      claimed_ms < of_windows(samples.judge_ms).least_ms()) {
    if (!add_estimate("window_ms", &Auditor::measure_window, of_windows, 1)) return {};
  }
  if (std::max(claimed_ms, estimates.back().least_ms()) <= longest_sliced_call_ms &&
      auditor_.can_measure_slices(judge_.problem())) {
    if (!add_estimate("slices_ms", &Auditor::measure_slices, from_slices, least_slice_samples)) {
      return {};
    }
  }
  return check_time(claimed_ms, estimates);
}

}  // namespace

std::unique_ptr<CaseTimer> make_case_timer(Judge& judge, Exchange& exchange, Place place) {
  if (place != Place::device) return nullptr;
  // CUDA reserves a stack for every thread that could run, and enlarges it when a kernel needs to.
  check(cudaDeviceSetLimit(cudaLimitStackSize, 64), "making a CUDA context");
  return std::make_unique<CudaTimer>(judge, exchange);
}

}  // namespace wg
