// A timed case: checked repetitions on fresh inputs, in turns with the yardstick.
#include "harness/judge.h"
#include "harness/samples.h"

#if WG_GPU
namespace wg {
namespace {

constexpr size_t most_repetitions = 31;
constexpr double wanted_noise = 0.005;
constexpr double finest_ms = 0.001;  // what events can resolve
constexpr double budget_ms = 400;

// Long calls are steady, so they need fewer repetitions.
size_t least_repetitions(double call_ms) {
  return call_ms > 1000 ? 1 : call_ms > 10 ? 3 : 5;
}

}  // namespace

Record Judge::time_yardstick(const Order& order) {
  pose_problem(order, 0);
  referee_.value().calibrate(exchange_, *problem_);
  referee_->time_yardstick(*problem_);  // the first call loads code and makes plans
  return Record("ready").set("yardstick_ms", referee_->time_yardstick(*problem_));
}

void Judge::time(const Order& order, Record& result) {
  Referee& referee = referee_.value();
  const auto give_up_if_busy = [&] {
    const bool busy = referee.gpu_is_busy();
    if (busy) result.set("status", "busy");
    return busy;
  };
  if (give_up_if_busy()) return;

  // Measured before the student's code was loaded, which could have got in its way.
  const double first_yardstick_ms = order.request.real("yardstick_ms");
  const double limit_ms =
      std::max(order.limit_ms, order.request.real("limit_yardsticks") * first_yardstick_ms);
  const double predicted_ms = order.request.real("slowdown") * first_yardstick_ms;
  result.set("yardstick_ms", first_yardstick_ms).set("limit_ms", limit_ms);
  if (predicted_ms > limit_ms) {
    result.set("status", "too-slow").set("time_ms", predicted_ms);
    return;
  }

  // Twice the limit, so that a call which was predicted to fit, just, is not cut off.
  const double patience_ms = 2 * limit_ms;
  if (!attempt(order, 0, patience_ms, result)) return;  // the warm-up
  referee.time_yardstick(*problem_);

  std::vector<double> runner_ms;
  std::vector<double> judge_ms;
  std::vector<double> yardstick_ms;
  const double effort = order.request.real("effort");
  // A new measurement, at twice the effort, must not repeat inputs whose answers could be kept.
  auto repetition = static_cast<int>(effort * most_repetitions);
  const double started = wall_ms();
  while (true) {
    const auto times = attempt(order, repetition++, patience_ms, result);
    if (!times) return;
    runner_ms.push_back(times->runner_ms);
    judge_ms.push_back(times->window_ms - referee.overhead_ms(*problem_));
    yardstick_ms.push_back(referee.time_yardstick(*problem_));
    const auto done = static_cast<double>(runner_ms.size());
    if (done < effort * static_cast<double>(least_repetitions(judge_ms[0]))) continue;
    const double good_enough =
        std::clamp(finest_ms / median(yardstick_ms), wanted_noise, 4 * wanted_noise);
    if (std::hypot(noise(runner_ms), noise(yardstick_ms)) <= good_enough ||
        wall_ms() - started > effort * budget_ms || done >= effort * most_repetitions) {
      break;
    }
  }
  if (give_up_if_busy()) return;

  // Noise only ever lengthens a window, so the shortest one is a fair lower bound on the call.
  const double claimed_ms = median(runner_ms);
  const double floor_ms = referee.hardware_floor_ms(*problem_);
  const double bound_ms = std::max(floor_ms, 0.97 * least(judge_ms) - referee.slack_ms(*problem_));
  const bool believed = claimed_ms >= bound_ms;
  const bool hindered = median(yardstick_ms) > 1.1 * first_yardstick_ms + 0.005;
  result.set("time_ms", claimed_ms)
      .set("believed", believed ? 1 : 0)
      .set("judge_time_ms", std::max(floor_ms, median(judge_ms) + referee.slack_ms(*problem_)))
      .set("yardstick_ms", hindered ? first_yardstick_ms : median(yardstick_ms))
      .set("noise", std::hypot(noise(runner_ms), noise(yardstick_ms)))
      .set("runner_samples", runner_ms)
      .set("judge_samples", judge_ms)
      .set("yardstick_samples", yardstick_ms);
}

}  // namespace wg
#endif
