// When to stop measuring, and the statistics that the rule rests on.
#include "harness/judge/stopping_rule.h"

#include <gtest/gtest.h>

#include "made_up_times.h"

namespace wg {
namespace {

TEST(Samples, MedianIsTheMiddleOrTheMeanOfTheTwoMiddles) {
  EXPECT_EQ(median({7}), 7);
  EXPECT_EQ(median({9, 1, 4}), 4);
  EXPECT_EQ(median({9, 1, 4, 2}), 3);
}

TEST(Samples, EqualTimesAndZerosHaveNoNoise) {
  EXPECT_EQ(noise({2, 2, 2}), 0);
  EXPECT_EQ(noise({0, 0, 0}), 0);
}

TEST(Samples, NoiseIgnoresTheSizeOfAnOutlierAndTheUnitOfTime) {
  const double plain = noise({98, 99, 100, 101, 102});
  EXPECT_GT(plain, 0);
  EXPECT_DOUBLE_EQ(noise({98, 99, 100, 101, 5000}), plain);
  EXPECT_DOUBLE_EQ(noise({98e3, 99e3, 100e3, 101e3, 102e3}), plain);
}

TEST(Samples, NoisePredictsHowFarMediansScatter) {
  constexpr int trials = 1000;
  Draws draws(1);
  double predicted = 0, squared_error = 0;
  for (int i = 0; i < trials; ++i) {
    const std::vector<double> times = draws.around(1, 0.05, 31);
    predicted += noise(times) / trials;
    squared_error += std::pow(median(times) - 1, 2) / trials;
  }
  EXPECT_NEAR(predicted / std::sqrt(squared_error), 1, 0.1);
}

// A call or a yardstick whose times go round: `ms`, then longer by a share, then shorter by it.
struct Timed {
  double ms;
  double swing = 0;

  double at(size_t repetition) const {
    constexpr double signs[] = {0, 1, -1};
    return ms * (1 + swing * signs[repetition % 3]);
  }
};

// Repeats the two until the rule is met, and returns how often.
int repetitions(Timed call, Timed yardstick, double effort = 1) {
  std::vector<double> call_ms, yardstick_ms;
  double elapsed_ms = 0;
  do {
    call_ms.push_back(call.at(call_ms.size()));
    yardstick_ms.push_back(yardstick.at(yardstick_ms.size()));
    elapsed_ms += call_ms.back() + yardstick_ms.back();
  } while (call_ms.size() < 1000 &&
           !StoppingRule(effort).is_met(call_ms, yardstick_ms, call_ms[0], elapsed_ms));
  return static_cast<int>(call_ms.size());
}

TEST(StoppingRule, SteadyCallsGetFewerRepetitionsTheLongerTheyAre) {
  EXPECT_EQ(repetitions({0.05}, {0.05}), 5);
  EXPECT_EQ(repetitions({10}, {1}), 5);
  EXPECT_EQ(repetitions({11}, {1}), 3);
  EXPECT_EQ(repetitions({100}, {1}), 3);
  EXPECT_EQ(repetitions({101}, {1}), 2);
  EXPECT_EQ(repetitions({1001}, {1}), 1);
}

TEST(StoppingRule, AWarmUpCountsOnlyForALongCallThatTakesTheSameTimeAgain) {
  EXPECT_TRUE(StoppingRule::warm_up_counts(134.2, 134));
  EXPECT_FALSE(StoppingRule::warm_up_counts(136, 134));
  EXPECT_FALSE(StoppingRule::warm_up_counts(132, 134));
  EXPECT_FALSE(StoppingRule::warm_up_counts(5, 5));
}

TEST(StoppingRule, NoiseInEitherTimeTakesTheMostRepetitions) {
  EXPECT_EQ(repetitions({1, 0.1}, {1}), 31);
  EXPECT_EQ(repetitions({1}, {1, 0.1}), 31);
}

TEST(StoppingRule, ModerateNoiseIsMeasuredUntilItsErrorIsHalfAPercent) {
  // The error is 1.85 times the swing over the root of the count.
  EXPECT_EQ(repetitions({1, 0.01}, {1}), 14);
  EXPECT_EQ(repetitions({1, 0.01}, {1, 0.01}), 28);
}

TEST(StoppingRule, ShortCallsNeedNoMorePrecisionThanEventsHave) {
  EXPECT_EQ(repetitions({0.05, 0.02}, {0.05}), 5);
  // However short the yardstick, an error above 2% is not good enough.
  EXPECT_EQ(repetitions({0.005, 0.1}, {0.005}), 31);
}

TEST(StoppingRule, ANoisyLongCallStopsWhenItsTimeIsUp) {
  EXPECT_EQ(repetitions({50, 0.1}, {1}), 8);
  EXPECT_EQ(repetitions({500, 0.1}, {1}), 3);  // The least repetitions come first.
}

TEST(StoppingRule, EffortScalesTheLeastTheMostAndTheTime) {
  EXPECT_EQ(repetitions({1}, {1}, 2), 10);
  EXPECT_EQ(repetitions({1, 0.1}, {1}, 2), 62);
  EXPECT_EQ(repetitions({50, 0.1}, {1}, 2), 16);
}

TEST(StoppingRule, TheJudgesClockDecidesWhetherACallIsLong) {
  EXPECT_FALSE(StoppingRule(1).is_met({2000}, {1}, 1, 2));
  EXPECT_TRUE(StoppingRule(1).is_met({1}, {1}, 2000, 2001));
}

TEST(StoppingRule, AnyCaseEndsAndMoreEffortNeverMeasuresLess) {
  Draws draws(2);
  for (int i = 0; i < 200; ++i) {
    const Timed call{draws.log_between(0.003, 3000), draws.log_between(0.001, 0.5)};
    const Timed yardstick{draws.log_between(0.003, 30), draws.log_between(0.001, 0.05)};
    const int plain = repetitions(call, yardstick);
    ASSERT_LE(plain, 31) << "trial " << i;
    ASSERT_GE(repetitions(call, yardstick, 2), plain) << "trial " << i;
  }
}

}  // namespace
}  // namespace wg
