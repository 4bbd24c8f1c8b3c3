// Whether to believe a claimed time.
#include "harness/judge/credibility.h"

#include <gtest/gtest.h>

#include "made_up_times.h"

namespace wg {
namespace {

// What a window holds besides the call. The margin of a window grows with it.
constexpr double overhead_ms = 0.5;

// The estimates that CaseTimer::audit has for a steady call: slices only if the call is short.
std::vector<Estimate> audit_of(double true_ms, double overhead = overhead_ms) {
  const std::vector<double> measured_ms(3, true_ms);
  std::vector<Estimate> estimates{from_windows(measured_ms, overhead)};
  if (estimates[0].least_ms() <= longest_sliced_call_ms)
    estimates.push_back(from_slices(measured_ms));
  return estimates;
}

TEST(Credibility, AnHonestShortCallKeepsItsTime) {
  // The judge's clock is 12 microseconds out, and the slices half a microsecond.
  const CheckedTime checked = check_time(
      0.01,
      {{0.002}, from_windows({0.022, 0.06}, overhead_ms), from_slices({0.0105, 0.0105, 0.02})});
  EXPECT_EQ(checked.belief, Belief::believed);
  EXPECT_EQ(checked.ms, 0.01);
}

TEST(Credibility, AClaimStandsIfNothingMeasuredItAndHostCodeStaysCharged) {
  EXPECT_EQ(check_time(0.3, {}).ms, 0.3);
  EXPECT_EQ(check_time(2, audit_of(1)).belief, Belief::believed);
  EXPECT_EQ(check_time(2, audit_of(1)).ms, 2 - 0.004);
  EXPECT_EQ(check_time(20, audit_of(10)).ms, 20);
}

TEST(Credibility, ALieOfAFifthOfAMillisecondOnAShortCallIsCaughtAndCostsTime) {
  for (const double true_ms : {0.05, 0.3}) {
    // The judge reads a claim below zero as zero.
    const CheckedTime checked = check_time(std::max(0.0, true_ms - 0.2), audit_of(true_ms));
    EXPECT_EQ(checked.belief, Belief::contradicted) << true_ms;
    EXPECT_GT(checked.ms, true_ms);
    EXPECT_LT(checked.ms, 1.03 * true_ms);
  }
}

TEST(Credibility, TheSameLieOnTenMillisecondsIsCorrectedWithoutBlame) {
  const CheckedTime checked = check_time(9.8, audit_of(10));
  EXPECT_EQ(checked.belief, Belief::corrected);
  EXPECT_NEAR(checked.ms, 9.86, 1e-9);
}

TEST(Credibility, TheStrictestEstimateDecidesInAnyOrder) {
  const Estimate longest{1.2, 0.5}, strictest{1, 0.125};
  EXPECT_EQ(check_time(0.75, {longest, strictest}).ms, 1.125);
  EXPECT_EQ(check_time(0.75, {strictest, longest}).ms, 1.125);
}

TEST(Credibility, BeliefChangesAtTheToleranceAndAgainALittleBelowIt) {
  const Estimate estimate{1.125, 0.125};
  EXPECT_EQ(check_time(1, {estimate}).belief, Belief::believed);
  EXPECT_EQ(check_time(0.999, {estimate}).belief, Belief::corrected);
  EXPECT_EQ(check_time(0.971, {estimate}).belief, Belief::corrected);
  EXPECT_EQ(check_time(0.970, {estimate}).belief, Belief::contradicted);
}

TEST(Credibility, UnsteadyWindowsBlameOnlyAClaimFarOutsideTheirScatter) {
  const Estimate unsteady = from_windows({5, 5.5, 6}, overhead_ms);
  EXPECT_EQ(check_time(4.5, {unsteady}).belief, Belief::undecided);
  EXPECT_GT(check_time(4.5, {unsteady}).ms, 5);
  EXPECT_EQ(check_time(3, {unsteady}).belief, Belief::contradicted);
}

TEST(Credibility, CopiesThroughTheHostWidenTheMargin) {
  const Estimate estimate = from_windows_with_copies({12, 10, 15}, 20);
  EXPECT_EQ(check_time(6.7, {estimate}).belief, Belief::believed);
  EXPECT_EQ(check_time(6, {estimate}).belief, Belief::contradicted);
}

TEST(Credibility, NoChoiceOfCallsToLieAboutGainsThreePercentOnPairedWindows) {
  Draws draws(9);
  for (int i = 0; i < 1000; ++i) {
    const std::vector<double> true_ms = draws.around(draws.log_between(0.02, 100), 0.15, 5);
    std::vector<double> claimed_ms = true_ms;
    for (double& ms : claimed_ms) ms *= std::min(1.0, draws.between(0, 2));
    const Estimate estimate = from_paired_windows(median(true_ms), true_ms, claimed_ms, 0.05);
    ASSERT_GT(1.03 * check_time(median(claimed_ms), {estimate}).ms, median(true_ms)) << i;
  }
}

TEST(Credibility, AProcessThatWakesLateIsNoLieOnPairedWindows) {
  const std::vector<double> true_ms{1, 1.2, 0.9};
  const auto belief = [&](const std::vector<double>& window_ms) {
    return check_time(1, {from_paired_windows(median(window_ms), window_ms, true_ms, 0.05)}).belief;
  };
  EXPECT_EQ(belief({1.3, 1.5, 1.2}), Belief::corrected);
  EXPECT_EQ(belief({4, 1.2, 5}), Belief::undecided);
}

TEST(Credibility, AWindowShorterThanItsOverheadDoubtsNothing) {
  EXPECT_EQ(check_time(0.003, {from_windows({-0.04}, overhead_ms)}).belief, Belief::believed);
}

TEST(Credibility, NoLieGainsMoreThanThreePercent) {
  Draws draws(3);
  for (int i = 0; i < 5000; ++i) {
    // Under 0.024 ms, what slices can resolve is itself more than 3%.
    const double true_ms = draws.log_between(0.024, 2000);
    const double claimed_ms = true_ms * (1 - draws.log_between(0.001, 1));
    const CheckedTime checked =
        check_time(claimed_ms, audit_of(true_ms, true_ms * draws.between(0, 4)));
    ASSERT_GE(checked.ms, 0.97 * true_ms) << claimed_ms << " for " << true_ms;
    if (checked.belief > Belief::corrected) {
      ASSERT_GE(checked.ms, true_ms) << claimed_ms << " for " << true_ms;
    }
  }
}

TEST(Credibility, NoLieGainsThreePercentOnTheTruthWhenTheSlicesAreOut) {
  Draws draws(8);
  for (int i = 0; i < 5000; ++i) {
    const double true_ms = draws.log_between(0.03, 1.4);
    const auto estimates = audit_of(true_ms + draws.between(-0.004, 0.004));
    const double claimed_ms = true_ms * (1 - draws.log_between(0.001, 1));
    ASSERT_GT(1.03 * check_time(claimed_ms, estimates).ms, check_time(true_ms, estimates).ms)
        << claimed_ms << " for " << true_ms;
  }
}

TEST(Credibility, OnTheShortestCallsNoLieGainsAMicrosecond) {
  Draws draws(4);
  for (int i = 0; i < 1000; ++i) {
    const double true_ms = draws.between(0.002, 0.024);
    const double claimed_ms = draws.between(0, true_ms);
    ASSERT_GT(check_time(claimed_ms, audit_of(true_ms)).ms, true_ms - 0.001)
        << claimed_ms << " for " << true_ms;
  }
}

TEST(Credibility, WindowsNeitherChargeNorFlagHonestCodeWhoseTimesVary) {
  Draws draws(5);
  for (int i = 0; i < 500; ++i) {
    const double true_ms = draws.log_between(0.02, 100), deviation = draws.between(0, 0.1);
    const double claimed_ms = median(draws.around(true_ms, deviation, 31));
    // The audit makes calls of its own, and a busy host lengthens their windows.
    std::vector<double> window_ms = draws.around(true_ms, deviation, 11);
    for (double& ms : window_ms) ms += draws.between(0, 0.015);
    window_ms[0] += 3;
    const CheckedTime checked = check_time(claimed_ms, {from_windows(window_ms, overhead_ms)});
    ASSERT_EQ(checked.belief, Belief::believed) << "trial " << i;
    ASSERT_EQ(checked.ms, claimed_ms) << "trial " << i;
  }
}

TEST(Credibility, SlicesNeitherChargeNorFlagHonestCodeThatVariesByOnePercent) {
  Draws draws(6);
  for (int i = 0; i < 500; ++i) {
    const double true_ms = draws.log_between(0.003, 1.5);
    const double claimed_ms = median(draws.around(true_ms, 0.01, 31));
    const CheckedTime checked =
        check_time(claimed_ms, {from_slices(draws.around(true_ms, 0.01, 11))});
    ASSERT_EQ(checked.belief, Belief::believed) << "trial " << i;
    ASSERT_LE(checked.ms, claimed_ms) << "trial " << i;
    ASSERT_GE(checked.ms, claimed_ms - 0.004) << "trial " << i;
  }
}

TEST(Credibility, SlicesSeldomFlagHonestCodeThatVariesByAFifth) {
  Draws draws(7);
  int flagged = 0;
  for (int i = 0; i < 2000; ++i) {
    const double claimed_ms = median(draws.around(1, 0.2, 31));
    const Belief belief = check_time(claimed_ms, {from_slices(draws.around(1, 0.2, 11))}).belief;
    flagged += belief > Belief::corrected ? 1 : 0;
  }
  // The grader flags only a case that is contradicted twice.
  EXPECT_LT(flagged, 40);
}

// The first slice costs 8 ms, a further one 4 and an eviction 2.
constexpr SliceCosts slice_costs{8, 4, 2, 1000, 3000};

TEST(SliceCosts, EachSliceAndEachEvictionIsTakenOff) {
  EXPECT_EQ(slice_costs.work_ms({1, 100, 1000}), 92);
  EXPECT_EQ(slice_costs.work_ms({1, 100, 3000}), 90);
  EXPECT_EQ(slice_costs.work_ms({3, 100, 5000}), 82);
}

TEST(SliceCosts, LoadsCannotShowMoreEvictionsThanSlicesOrFewerThanNone) {
  EXPECT_EQ(slice_costs.work_ms({1, 100, 1e6}), 90);
  EXPECT_EQ(slice_costs.work_ms({1, 100, 0}), 92);
}

TEST(SliceCosts, IfHitsLookLikeMissesEverySliceCountsAsAnEviction) {
  EXPECT_EQ((SliceCosts{8, 4, 2, 1000, 1050}.work_ms({2, 100, 2000})), 84);
}

}  // namespace
}  // namespace wg
