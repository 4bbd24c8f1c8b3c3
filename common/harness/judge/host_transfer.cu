#include "harness/judge/host_transfer.h"

namespace wg {
namespace {

// Work on 1% of a buffer then meets at least two of them, and they take some microseconds to move.
constexpr size_t most_sampled_words = 256;

uint64_t* words_of(char* span) {
  return reinterpret_cast<uint64_t*>(span + guard_bytes);
}

struct SwapPair {
  uint64_t* words;
  const size_t* positions;

  WG_BOTH void operator()(size_t pair) const {
    const size_t one = positions[2 * pair], other = positions[2 * pair + 1];
    const uint64_t kept = words[one];
    words[one] = words[other];
    words[other] = kept;
  }
};

struct Scatter {
  uint64_t* words;
  const size_t* positions;
  const uint64_t* values;

  WG_BOTH void operator()(size_t i) const { words[positions[i]] = values[i]; }
};

// A copy of `values` in the problem's place.
template <class T>
const T* placed(Problem& problem, const std::vector<T>& values) {
  return problem.on_device() ? problem.upload(problem.temporary<T>(values.size()), values)
                             : values.data();
}

// So few that the host's threads would take longer to start than to do them.
template <class Body>
void for_few(const Problem& problem, size_t count, Body body) {
  if (problem.on_device()) return problem.for_each(count, body);
  for (size_t i = 0; i < count; ++i) body(i);
}

}  // namespace

HostTransfer::HostTransfer(Problem& problem, Buffer& buffer, char* shared, Random secret)
    : problem_(problem),
      buffer_(buffer),
      shared_(shared),
      swapped_(draw_positions(secret.fork(0))),
      sampled_(buffer.has_answer() ? draw_positions(secret.fork(1)) : std::vector<size_t>()),
      sampled_words_(sampled_.size()) {}

std::vector<size_t> HostTransfer::draw_positions(Random random) const {
  const size_t words = buffer_.slot.bytes / sizeof(uint64_t);
  std::vector<size_t> positions(std::min(words, most_sampled_words));
  for (size_t i = 0; i < positions.size(); ++i) {
    const size_t start = words * i / positions.size(), end = words * (i + 1) / positions.size();
    positions[i] = start + random.below(i, end - start);
  }
  return positions;
}

void HostTransfer::send() {
  const SwapPair swap{words_of(buffer_.own), placed(problem_, swapped_)};
  for_few(problem_, swapped_.size() / 2, swap);
  copy(problem_.place(), shared_, buffer_.own, buffer_.slot.span());
  for_few(problem_, swapped_.size() / 2, swap);
}

void HostTransfer::release() {
  const SwapPair swap{words_of(shared_), swapped_.data()};
  for (size_t pair = 0; pair < swapped_.size() / 2; ++pair) swap(pair);
}

void HostTransfer::sample() {
  for (size_t i = 0; i < sampled_.size(); ++i) sampled_words_[i] = words_of(shared_)[sampled_[i]];
}

void HostTransfer::fetch() {
  // Where the judge keeps one copy, the outputs take the place of the old contents.
  if (buffer_.before != buffer_.own) {
    copy(problem_.place(), buffer_.before, buffer_.own, buffer_.slot.span());
  }
  copy(problem_.place(), buffer_.after, shared_, buffer_.slot.span());
  for_few(problem_, sampled_.size(),
          Scatter{words_of(buffer_.after), placed(problem_, sampled_),
                  placed(problem_, sampled_words_)});
}

}  // namespace wg
