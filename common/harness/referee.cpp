#include "harness/referee.h"

#include "harness/samples.h"

#if WG_GPU
namespace wg {
namespace {

constexpr size_t copy_chunk_bytes = size_t{256} << 20;

__global__ void do_nothing() {}

double empty_call_ms(Exchange& exchange, const Problem& problem, int repetitions) {
  constexpr double limit_ms = 60'000;
  exchange.prepare(problem, false, limit_ms);
  std::vector<double> overheads(repetitions);
  for (double& overhead : overheads) {
    const CallTimes times = exchange.call(problem, true, limit_ms);
    overhead = times.window_ms - times.runner_ms;
  }
  return median(overheads);
}

}  // namespace

Referee::Referee() {
  stopwatch_.time_cold([] {});
  cache_bytes_ = device_attribute(cudaDevAttrL2CacheSize);
  // The clock is in kHz, and memory moves data on both of its edges.
  peak_bytes_per_ms_ = 2.0 * device_attribute(cudaDevAttrMemoryClockRate) *
                       device_attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
}

void Referee::calibrate(Exchange& exchange, Pool& pool) {
  const auto with_ballast_ms = [&](size_t bytes, int repetitions) {
    Problem problem(Record(), 0, 0, pool);
    problem.input<char>("ballast", {static_cast<long long>(bytes)});
    return empty_call_ms(exchange, problem, repetitions);
  };
  fixed_ms_ = with_ballast_ms(0, 15);
  const double large_ms = with_ballast_ms(copy_chunk_bytes, exchange.uses_ipc() ? 5 : 3);
  ms_per_byte_ = std::max(0.0, large_ms - fixed_ms_) / copy_chunk_bytes;
}

void Referee::calibrate(Exchange& exchange, const Problem& problem) {
  const size_t span = total_span(problem.slots());
  // Through host memory, this would take seconds.
  if (exchange.uses_ipc() && overhead_by_span_.count(span) == 0) {
    overhead_by_span_[span] = empty_call_ms(exchange, problem, 5);
  }
}

double Referee::overhead_ms(const Problem& problem) const {
  const size_t span = total_span(problem.slots());
  const auto measured = overhead_by_span_.find(span);
  const double scaled_ms = fixed_ms_ + ms_per_byte_ * static_cast<double>(span);
  return measured == overhead_by_span_.end() ? scaled_ms : measured->second;
}

double Referee::slack_ms(const Problem& problem) const {
  return 0.05 + 0.01 * static_cast<double>(problem.buffers().size()) + 0.15 * overhead_ms(problem);
}

double Referee::hardware_floor_ms(const Problem& problem) const {
  // Fused steps may move less than work.bytes, and the last writes may stay in L2.
  const double bytes = std::min<double>(problem.work.bytes, total_span(problem.slots()));
  const double moving_ms =
      peak_bytes_per_ms_ > 0 ? 0.75 * (bytes - cache_bytes_) / peak_bytes_per_ms_ : 0;
  constexpr double launch_ms = 0.002;
  return std::max(launch_ms, moving_ms);
}

void Referee::copy_bytes(double moved) {
  // A copy reads and writes each byte, so it moves twice its length.
  for (auto left = static_cast<size_t>(moved / 2); left > 0;) {
    const size_t bytes = std::min(left, copy_chunk_bytes);
    copy(Place::device, copy_space_.get() + copy_chunk_bytes, copy_space_.get(), bytes);
    left -= bytes;
  }
}

double Referee::time_yardstick(const Problem& problem) {
  if (!problem.yardstick && !copy_space_) {
    copy_space_ = allocate(Place::device, 2 * copy_chunk_bytes);
    auto* words = reinterpret_cast<uint64_t*>(copy_space_.get());
    const Random random(1);
    for_each(Place::device, copy_chunk_bytes / sizeof *words,
             [=] WG_BOTH(size_t i) { words[i] = random.bits(i); });
  }
  const double milliseconds = stopwatch_.time_cold(
      [&] { problem.yardstick ? problem.yardstick() : copy_bytes(problem.work.bytes); });
  check(cudaGetLastError(), "running the yardstick");
  return milliseconds;
}

bool Referee::gpu_is_busy() {
  // A time slice lasts a millisecond or more; an idle GPU answers in tens of microseconds.
  constexpr double slow_answer_ms = 0.5;
  constexpr int tries = 9;
  std::vector<double> answers;
  for (int i = 0; i < tries; ++i) {
    const double start = wall_ms();
    do_nothing<<<1, 1>>>();
    finish(Place::device);
    answers.push_back(wall_ms() - start);
  }
  return median(answers) > slow_answer_ms;
}

}  // namespace wg
#endif
