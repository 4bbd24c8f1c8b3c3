#include "harness/judge/timing/case_timer.h"

#include "harness/device/wall_clock.h"
#include "harness/judge/judge.h"
#include "harness/judge/stopping_rule.h"

namespace wg {
namespace {

constexpr double shortest_watch_ms = 1;
constexpr double longest_watch_ms = 100;

// Another program's bursts move a median only if they hit about half of the calls. A watch of two
// calls' length then sees one. Under 0.3 ms, only a program that hardly pauses can do that.
double watch_ms(double call_ms) {
  return call_ms < 0.3 ? shortest_watch_ms : std::clamp(2 * call_ms, 20.0, longest_watch_ms);
}

const char* name_of(Belief belief) {
  constexpr const char* names[] = {"believed", "corrected", "contradicted", "undecided"};
  return names[static_cast<int>(belief)];
}

}  // namespace

bool CaseTimer::repeat(const Measurement& measurement, bool is_first,
                       const std::function<void(Problem&)>& call) {
  return judge_.attempt(measurement.request, repetition_++, is_first, measurement.limit_ms,
                        measurement.result, call);
}

std::optional<CaseTimer::Samples> CaseTimer::sample(const Measurement& measurement) {
  CallTimes times{};
  const auto call = [&](Problem& problem) { times = timed_call(problem, measurement.limit_ms); };
  Samples samples;
  const auto judge_ms = [&](const CallTimes& made) {
    return made.window_ms - overhead_ms(judge_.problem());
  };
  const auto add = [&](const CallTimes& made, double yardstick_ms) {
    samples.runner_ms.push_back(made.runner_ms);
    samples.judge_ms.push_back(judge_ms(made));
    samples.yardstick_ms.push_back(yardstick_ms);
  };
  if (!repeat(measurement, true, call)) return {};
  const CallTimes warm_up = times;
  const double warm_up_yardstick_ms = time_yardstick(judge_.problem());

  const StoppingRule rule(measurement.request.fields.real("effort"));
  const double started = wall_ms();
  do {
    if (!repeat(measurement, false, call)) return {};
    if (samples.runner_ms.empty() &&
        StoppingRule::warm_up_counts(judge_ms(warm_up), judge_ms(times))) {
      add(warm_up, warm_up_yardstick_ms);
    }
    add(times, time_yardstick(judge_.problem()));
  } while (!rule.is_met(samples.runner_ms, samples.yardstick_ms, samples.judge_ms[0],
                        wall_ms() - started));
  return samples;
}

void CaseTimer::time(const CaseRequest& request, Record& result) {
  // Measured before the student's code was loaded, which could have got in its way.
  const double first_yardstick_ms = request.fields.real("yardstick_ms");
  const double limit_ms =
      std::max(request.limit_ms, request.fields.real("limit_yardsticks") * first_yardstick_ms);
  const double predicted_ms = request.fields.real("slowdown") * first_yardstick_ms;
  result.set("limit_ms", limit_ms);
  if (predicted_ms > limit_ms) {
    result.set("status", "too-slow").set("time_ms", predicted_ms);
    return;
  }

  // A new measurement must not repeat inputs whose answers could be kept.
  constexpr int repetitions_of_a_measurement = 1 << 12;
  repetition_ = static_cast<int>(request.fields.integer("attempt")) * repetitions_of_a_measurement;
  // Twice the limit, so that a call which was predicted to fit, just, is not cut off.
  const Measurement measurement{request, 2 * limit_ms, result};
  const auto samples = sample(measurement);
  const auto checked = samples ? audit(measurement, *samples) : std::nullopt;
  if (!checked) return;

  const double yardstick_ms = median(samples->yardstick_ms);
  const bool is_doubted = checked->belief > Belief::corrected;
  if (gpu_is_busy(is_doubted ? longest_watch_ms : watch_ms(std::max(checked->ms, yardstick_ms)))) {
    result.set("status", "busy");
    return;
  }
  result.set("time_ms", checked->ms)
      .set("belief", name_of(checked->belief))
      .set("yardstick_ms", yardstick_ms)
      .set("call_noise", noise(samples->runner_ms))
      .set("yardstick_noise", noise(samples->yardstick_ms))
      .set("runner_samples", samples->runner_ms)
      .set("judge_samples", samples->judge_ms)
      .set("yardstick_samples", samples->yardstick_ms);
}

}  // namespace wg
