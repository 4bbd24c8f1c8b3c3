#include "harness/judge/mutation.h"

namespace wg {
namespace {

enum class Way { right, zeros, not_a_number, one_wrong_element, lower_precision };

// A wrong element is off by this share of its own size or of a typical one's, whichever is larger.
constexpr double wrong_share = 0.01;

WG_BOTH double rounded_to_bits(double value, int bits) {
  int exponent = 0;
  const double mantissa = frexp(value, &exponent);
  return ldexp(rint(ldexp(mantissa, bits)), exponent - bits);
}

// Significant bits: those of FP8 for a half, of TF32 and a half for a float, and of a float for a
// double.
WG_BOTH int lower_precision_bits(Scalar scalar) {
  if (scalar == Scalar::f16) return 4;
  return scalar == Scalar::f32 ? 11 : 24;
}

// Of the elements for which the reference gives a value.
struct Census {
  double count;
  double squares;
  // One of them, chosen by lot: the one with the highest ticket.
  uint64_t ticket;
  size_t chosen;

  WG_BOTH Census& operator+=(const Census& other) {
    count += other.count;
    squares += other.squares;
    if (other.ticket > ticket) {
      ticket = other.ticket;
      chosen = other.chosen;
    }
    return *this;
  }
};

struct CensusOfElement {
  OutputView view;
  Random tickets;

  WG_BOTH Census operator()(size_t i) const {
    const Judgement one = view.judge(i);
    return one.counted ? Census{1, one.reference2, tickets.bits(i) | 1, i} : Census{};
  }
};

// Writes an element, and returns 1 if it differs from the right answer.
struct MutateElement {
  OutputView view;
  char* to;
  Census census;
  Way way;

  WG_BOTH double mutated(double right, size_t i) const {
    if (way == Way::zeros) return 0;
    if (way == Way::lower_precision) {
      return rounded_to_bits(right, lower_precision_bits(view.format.scalar));
    }
    if (way == Way::right || i != census.chosen) return right;
    if (way == Way::not_a_number) return NAN;
    if (view.format.exact()) return right + 1;
    const double size = fmax(fabs(right), sqrt(census.squares / census.count));
    return right + (size > 0 ? wrong_share * size : 1);
  }

  WG_BOTH size_t operator()(size_t i) const {
    if (!view.judge(i).counted) return 0;
    const Format format = view.format;
    bool differs = false;
    for (size_t lane = i * format.lanes; lane < (i + 1) * format.lanes; ++lane) {
      store_scalar(to, format.scalar, lane, view.expected[lane]);
      const double right = load_scalar(to, format.scalar, lane);
      store_scalar(to, format.scalar, lane, mutated(right, i));
      differs |= load_scalar(to, format.scalar, lane) != right;
    }
    return differs ? 1 : 0;
  }
};

struct IsConstrained {
  const double* expected;

  WG_BOTH size_t operator()(size_t i) const { return expected[i] != any_value ? 1 : 0; }
};

// An in_out buffer that may come back holding anything is only an input.
bool is_scratch(Place place, const Buffer& buffer) {
  const size_t scalars = buffer.count * buffer.format.lanes;
  return buffer.slot.role == Role::both && scalars > 0 &&
         total<size_t>(place, scalars, IsConstrained{buffer.expected}) == 0;
}

class Mutator {
 public:
  Mutator(Place place, const Buffer& buffer, Random random)
      : place_(place),
        buffer_(buffer),
        view_(OutputView::of(buffer, 0, 0)),
        census_(total<Census>(place, buffer.count, CensusOfElement{view_, random})) {}

  // Returns how many elements are wrong.
  size_t mutate(Way way) const {
    const MutateElement element{view_, buffer_.after + guard_bytes, census_, way};
    return total<size_t>(place_, buffer_.count, element);
  }

  Record attempt(Way way, const char* name, const Problem& problem, Tolerance tolerance) const {
    const size_t altered = mutate(way);
    const Comparison comparison = compare(problem, tolerance);
    mutate(Way::right);
    return Record("mutation")
        .set("way", name)
        .set("output", buffer_.slot.name)
        .set("compared", census_.count)
        .set("altered", static_cast<double>(altered))
        .set("passed", comparison.passed() ? 1 : 0)
        .set("used", std::max(comparison.norm_used, comparison.worst));
  }

  bool exact() const { return buffer_.format.exact(); }

 private:
  Place place_;
  const Buffer& buffer_;
  OutputView view_;
  Census census_;
};

}  // namespace

std::vector<Record> try_mutations(const Problem& problem, Tolerance tolerance, Random random) {
  std::vector<Mutator> mutators;
  for (const Buffer& buffer : problem.buffers()) {
    copy(problem.place(), buffer.after, buffer.before, buffer.slot.span());
    if (!buffer.has_answer() || is_scratch(problem.place(), buffer)) continue;
    mutators.emplace_back(problem.place(), buffer, random).mutate(Way::right);
  }
  std::vector<Record> outcomes;
  for (const Mutator& mutator : mutators) {
    const auto attempt = [&](Way way, const char* name) {
      outcomes.push_back(mutator.attempt(way, name, problem, tolerance));
    };
    attempt(Way::right, "right answer");
    attempt(Way::zeros, "zeros");
    attempt(Way::one_wrong_element, "one wrong element");
    if (mutator.exact()) continue;
    attempt(Way::not_a_number, "NaN");
    attempt(Way::lower_precision, "lower precision");
  }
  return outcomes;
}

}  // namespace wg
