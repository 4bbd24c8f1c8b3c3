// Buffers that pass through host memory, outside the judge's window.
#include "harness/judge/host_transfer.h"

#include <numeric>

#include "judged_call.h"

namespace wg {
namespace {

// The call adds 1 to each element, in place.
class Transfer : public JudgedCall {
 protected:
  HostTransfer sent(int count, uint64_t secret) {
    const Output<int> values = problem.in_out<int>("values", {count});
    std::iota(values.data, values.data + count, 0);
    std::iota(values.expected, values.expected + count, 1);
    Buffer& buffer = problem.buffers().back();
    shared_.resize(buffer.slot.span());
    HostTransfer transfer(problem, buffer, shared_.data(), Random(secret));
    transfer.send();
    return transfer;
  }

  int* seen() { return reinterpret_cast<int*>(shared_.data() + guard_bytes); }
  void work(int from, int to) {
    for (int i = from; i < to; ++i) ++seen()[i];
  }

 private:
  std::vector<char> shared_;
};

TEST_F(Transfer, WorkInsideTheWindowIsRightAtAnyLength) {
  for (const int count : {0, 1, 2, 3, 5, 511, 514, 100'003}) {
    HostTransfer transfer = sent(count, count);
    transfer.release();
    work(0, count);
    transfer.sample();
    transfer.fetch();
    EXPECT_TRUE(compared().passed()) << count;
  }
}

TEST_F(Transfer, OnePercentOfTheInputsReadEarlyAreNotAllRight) {
  for (uint64_t secret = 0; secret < 20; ++secret) {
    sent(20'000, secret);
    std::vector<int> right(200);
    std::iota(right.begin(), right.end(), 0);
    EXPECT_FALSE(std::equal(right.begin(), right.end(), seen())) << secret;
  }
}

TEST_F(Transfer, OnePercentOfTheOutputsWrittenLateAreWrong) {
  HostTransfer transfer = sent(20'000, 1);
  transfer.release();
  work(0, 19'800);
  transfer.sample();
  work(19'800, 20'000);
  transfer.fetch();
  EXPECT_FALSE(compared().passed());
}

}  // namespace
}  // namespace wg
