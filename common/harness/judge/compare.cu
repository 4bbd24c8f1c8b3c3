#include "harness/judge/compare.h"

namespace wg {
namespace {

// The larger of two values, where a NaN is larger than any.
WG_BOTH double worse(double a, double b) {
  return a > b || a != a ? a : b;
}

// part / whole, where nothing out of nothing is 0.
WG_BOTH double share(double part, double whole) {
  return part == 0 ? 0 : part / whole;
}

struct Sums {
  double counted;
  double bad;
  double error2;
  double reference2;
  double scale2;
  double worst2;

  WG_BOTH Sums& operator+=(const Sums& other) {
    counted += other.counted;
    bad += other.bad;
    error2 += other.error2;
    reference2 += other.reference2;
    scale2 += other.scale2;
    worst2 = worse(worst2, other.worst2);
    return *this;
  }
};

struct SumsOfElement {
  OutputView view;

  WG_BOTH Sums operator()(size_t i) const {
    const Judgement one = view.judge(i);
    return {one.counted ? 1.0 : 0.0, one.bad ? 1.0 : 0.0, one.error2,
            one.reference2,          one.scale2,          share(one.error2, one.bound2)};
  }
};

struct DigestOfElement {
  OutputView view;

  WG_BOTH uint64_t operator()(size_t i) const {
    if (!view.judge(i).counted) return 0;
    const size_t bytes = view.format.lanes * view.format.scalar_bytes();
    uint64_t digest = i;
    for (size_t at = i * bytes; at < (i + 1) * bytes; ++at) {
      digest = Random(digest).bits(static_cast<unsigned char>(view.after[at]));
    }
    return digest;
  }
};

template <class Word>
struct Differs {
  const Word* before;
  const Word* after;

  WG_BOTH size_t operator()(size_t i) const { return before[i] != after[i] ? 1 : 0; }
};

template <class Word>
bool changed(Place place, const Buffer& buffer, size_t begin, size_t end) {
  const Differs<Word> differs{reinterpret_cast<const Word*>(buffer.before + begin),
                              reinterpret_cast<const Word*>(buffer.after + begin)};
  return total<size_t>(place, (end - begin) / sizeof(Word), differs) != 0;
}

void compare_surroundings(Place place, const Buffer& buffer, Comparison& comparison) {
  const Slot& slot = buffer.slot;
  // An input's whole span is one quick test; only a failure needs telling apart.
  if (slot.role == Role::input && !changed<uint64_t>(place, buffer, 0, slot.span())) return;
  const bool overrun = changed<uint64_t>(place, buffer, 0, guard_bytes) ||
                       changed<char>(place, buffer, guard_bytes + slot.bytes, slot.span());
  if (overrun) {
    comparison.overrun.push_back(slot.name);
  } else if (slot.role == Role::input) {
    comparison.modified.push_back(slot.name);
  }
}

void compare_output(Place place, const Buffer& buffer, Tolerance tolerance,
                    Comparison& comparison) {
  const bool exact = buffer.format.exact();
  OutputView view = OutputView::of(buffer, 0, tolerance.element);
  Sums sums = total<Sums>(place, buffer.count, SumsOfElement{view});
  if (buffer.scale == nullptr && !exact) {
    view.default_scale = std::sqrt(share(sums.reference2, sums.counted));
    sums = total<Sums>(place, buffer.count, SumsOfElement{view});
  }
  const double nrmse = std::sqrt(share(sums.error2, sums.reference2));
  const double judged =
      buffer.norm == Norm::scale ? std::sqrt(share(sums.error2, sums.scale2)) : nrmse;
  comparison.mse = worse(comparison.mse, exact ? share(sums.bad, std::max(sums.counted, sums.bad))
                                               : share(sums.error2, sums.counted));
  comparison.nrmse = worse(comparison.nrmse, nrmse);
  if (!exact) {
    comparison.norm_used = worse(comparison.norm_used, share(judged, tolerance.nrmse));
    comparison.worst = worse(comparison.worst, std::sqrt(sums.worst2));
  }
  if (sums.bad > 0 || !(judged <= tolerance.nrmse)) {
    comparison.wrong.push_back({&buffer, view, nrmse});
  }
}

}  // namespace

Comparison compare(const Problem& problem, Tolerance tolerance) {
  Comparison comparison;
  for (const Buffer& buffer : problem.buffers()) {
    compare_surroundings(problem.place(), buffer, comparison);
    if (buffer.has_answer()) {
      compare_output(problem.place(), buffer, tolerance, comparison);
    }
  }
  return comparison;
}

std::string output_digest(const Problem& problem) {
  std::string digest;
  for (const Buffer& buffer : problem.buffers()) {
    if (!buffer.has_answer()) continue;
    const DigestOfElement element{OutputView::of(buffer, 0, 0)};
    digest += std::to_string(total<uint64_t>(problem.place(), buffer.count, element)) + ",";
  }
  return digest;
}

}  // namespace wg
