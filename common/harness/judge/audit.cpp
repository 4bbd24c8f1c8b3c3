#include "harness/judge/audit.h"

#if WG_GPU
namespace wg {
namespace {

constexpr double calibration_limit_ms = 60'000;
// Long enough for host code that waits for the device hundreds of times, and within the two
// seconds that a GPU with a display allows a kernel.
constexpr double watch_limit_ms = 1000;
// Less than a switch of contexts, and more than the noise of the judge's copies.
constexpr double least_theft_ms = 0.1;

template <class Measure>
double median_of(int repetitions, Measure measure) {
  std::vector<double> samples(repetitions);
  std::generate(samples.begin(), samples.end(), measure);
  return median(samples);
}

}  // namespace

Auditor::Auditor(Exchange& exchange, Stopwatch& stopwatch, SliceMonitor& monitor)
    : exchange_(exchange),
      stopwatch_(stopwatch),
      monitor_(monitor),
      cache_bytes_(device_attribute(cudaDevAttrL2CacheSize)),
      // The clock is in kHz, and memory moves data on both of its edges.
      peak_bytes_per_ms_(2.0 * device_attribute(cudaDevAttrMemoryClockRate) *
                         device_attribute(cudaDevAttrGlobalMemoryBusWidth) / 8) {}

void Auditor::calibrate(Pool& pool) {
  calibrations_.clear();
  slice_costs_.reset();
  const auto with_input = [&](size_t bytes, auto measure) {
    Problem problem(Record(), 0, 0, pool);
    problem.input<char>("ballast", {static_cast<long long>(bytes)});
    exchange_.prepare(problem, false, calibration_limit_ms);
    return measure(problem);
  };
  if (exchange_.uses_ipc()) {
    return with_input(0, [&](Problem& problem) {
      const auto light = watch_copy(problem, 64, 1);
      const auto twice = watch_copy(problem, 64, 2);
      const auto heavy = watch_copy(problem, bytes_that_fill_the_cache(), 1);
      if (!light || !twice || !heavy) return;
      slice_costs_ = {light->overhead_ms, twice->overhead_ms - light->overhead_ms,
                      std::max(0.0, heavy->overhead_ms - light->overhead_ms), light->load_cycles,
                      heavy->load_cycles};
    });
  }
  // Through host memory, calibrating each problem would take seconds. So this scales by size.
  const auto empty_calls = [&](int repetitions) {
    return [&, repetitions](Problem& problem) {
      return median_of(repetitions, [&] {
        const CallTimes times = exchange_.call(problem, timed(Record("go")), calibration_limit_ms);
        return times.window_ms - times.runner_ms;
      });
    };
  };
  constexpr size_t large_bytes = size_t{256} << 20;
  fixed_ms_ = with_input(0, empty_calls(15));
  ms_per_byte_ = std::max(0.0, with_input(large_bytes, empty_calls(3)) - fixed_ms_) / large_bytes;
}

void Auditor::calibrate(Problem& problem) {
  if (!exchange_.uses_ipc() || calibration_of(problem) != nullptr) return;
  exchange_.prepare(problem, false, calibration_limit_ms);
  const Record copy = copy_request(bytes_that_fill_the_cache(), 1);
  Calibration calibration;
  std::vector<double> copy_ms;
  calibration.timed_overhead_ms = median_of(5, [&] {
    const CallTimes times = exchange_.call(problem, timed(copy), calibration_limit_ms);
    copy_ms.push_back(times.runner_ms);
    return times.window_ms - times.runner_ms;
  });
  const bool makes_bare_calls = !has_host_arrays(problem.slots());
  if (makes_bare_calls) {
    calibration.bare_overhead_ms =
        median_of(5, [&] { return window(problem, bare(copy), calibration_limit_ms); }) -
        median(copy_ms);
  }
  if (makes_bare_calls && slice_costs_) {
    calibration.copies_ms =
        median_of(3, [&] { return watch(problem, bare(copy), calibration_limit_ms).copies_ms; });
  }
  calibrations_[total_span(problem.slots())] = calibration;
}

std::optional<Auditor::WatchedCopy> Auditor::watch_copy(Problem& problem, size_t moved_bytes,
                                                        int parts) {
  constexpr int repetitions = 9;
  constexpr double most_error_ms = 0.002;
  const Record copy = copy_request(moved_bytes, parts);
  const double copy_ms = median_of(repetitions, [&] {
    return exchange_.call(problem, timed(copy), calibration_limit_ms).runner_ms;
  });
  std::vector<double> totals, load_cycles;
  for (int i = 0; i < repetitions; ++i) {
    const Slices slices = watch(problem, bare(copy), calibration_limit_ms).slices;
    if (slices.count != parts) continue;
    totals.push_back(slices.total_ms);
    load_cycles.push_back(slices.load_cycles);
  }
  // Under MPS, contexts run side by side and there are no slices.
  if (2 * totals.size() < repetitions || noise(totals) * median(totals) > most_error_ms) return {};
  return WatchedCopy{median(totals) - copy_ms, median(load_cycles)};
}

size_t Auditor::bytes_that_fill_the_cache() const {
  return std::min(static_cast<size_t>(3 * cache_bytes_), Exchange::least_arena_bytes - 512);
}

const Auditor::Calibration* Auditor::calibration_of(const Problem& problem) const {
  const auto found = calibrations_.find(total_span(problem.slots()));
  return found != calibrations_.end() ? &found->second : nullptr;
}

double Auditor::overhead_ms(const Problem& problem) const {
  if (const Calibration* const known = calibration_of(problem)) return known->timed_overhead_ms;
  return fixed_ms_ + ms_per_byte_ * static_cast<double>(total_span(problem.slots()));
}

double Auditor::hardware_floor_ms(const Problem& problem) const {
  // Fused steps may move less than work.bytes, and the last writes may stay in L2.
  const double bytes = std::min<double>(problem.work.bytes, total_span(problem.slots()));
  const double moving_ms =
      peak_bytes_per_ms_ > 0 ? 0.75 * (bytes - cache_bytes_) / peak_bytes_per_ms_ : 0;
  constexpr double launch_ms = 0.002;
  return std::max(launch_ms, moving_ms);
}

bool Auditor::can_measure_window(const Problem& problem) const {
  return calibration_of(problem) != nullptr;
}

double Auditor::measure_window(Problem& problem, double limit_ms) {
  return window(problem, bare(Record("go")), limit_ms) - calibration_of(problem)->bare_overhead_ms;
}

bool Auditor::can_measure_slices(const Problem& problem) const {
  return can_measure_window(problem) && slice_costs_.has_value();
}

double Auditor::measure_slices(Problem& problem, double limit_ms) {
  const Calibration& calibration = *calibration_of(problem);
  const Watched watched = watch(problem, bare(Record("go")), limit_ms);
  // Work that slipped in beside the judge's own copies, where no kernel was watching.
  const double stolen_ms = watched.copies_ms - calibration.copies_ms;
  return slice_costs_.value().work_ms(watched.slices) +
         (stolen_ms > least_theft_ms ? stolen_ms : 0);
}

double Auditor::window(Problem& problem, const Record& go, double limit_ms) {
  finish(Place::device);
  const double opened = wall_ms();
  exchange_.send_inputs(problem);
  finish(Place::device);
  // The stopwatch lets host code prepare its first launch during one flush. So does this, with a
  // second flush for the time that the request takes to arrive.
  stopwatch_.start_flush();
  stopwatch_.start_flush(false);
  exchange_.ask(go, limit_ms);
  exchange_.fetch_outputs(problem);
  finish(Place::device);
  return wall_ms() - opened;
}

Auditor::Watched Auditor::watch(Problem& problem, const Record& go, double limit_ms) {
  finish(Place::device);
  // While the GPU flushes, the host queues all that follows, so no pause of the host's is timed.
  stopwatch_.start_flush();
  timer_.Start();
  exchange_.send_inputs(problem);
  stopwatch_.start_flush(false);
  monitor_.start(watch_limit_ms);
  exchange_.fetch_outputs(problem);
  timer_.Stop();
  monitor_.wait_until_running();
  try {
    exchange_.ask(go, limit_ms);
  } catch (const RunnerFailed&) {
    monitor_.stop();
    throw;
  }
  const SliceMonitor::Observation seen = monitor_.stop();
  if (!seen.was_stopped) throw RunnerFailed{"unsteady", "a call that was watched took too long"};
  return {seen.slices, timer_.Elapsed() - seen.elapsed_ms};
}

}  // namespace wg
#endif
