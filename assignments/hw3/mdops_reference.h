// The answers of hw3, in double precision. This file is frozen, and only the judge uses it.
#pragma once

#include "harness/problem.h"
#include "mdops.h"

#if WG_GPU
#include <cuda/std/complex>
using Complex = cuda::std::complex<double>;
#else
#include <complex>
using Complex = std::complex<double>;
#endif

WG_BOTH inline Complex evaluate(Op op, Complex a, Complex b) {
  // clang-format off
  switch (op) {
    case Op::zadd: return a + b;
    case Op::zsub: return a - b;
    case Op::zmul: case Op::zfmac: case Op::ztenmul: return a * b;
    case Op::zmulc: case Op::zfmacc: case Op::ztenmulc: return a * conj(b);
    case Op::zrmul: return {a.real() * b.real(), a.imag() * b.imag()};
    case Op::zdiv: return b == 0.0 ? Complex(0) : a / b;
    case Op::zpow: return b == 0.0 ? Complex(1) : a == 0.0 ? Complex(0) : exp(b * log(a));
    case Op::zmax: return fmax(a.real(), b.real());
    case Op::zlessequal: return a.real() <= b.real() ? 1.0 : 0.0;
    case Op::zgreatequal: return a.real() >= b.real() ? 1.0 : 0.0;
    case Op::zsqrt: return sqrt(a);
    case Op::zexp: return exp(a);
    case Op::zexpj: return exp(Complex(0, 1) * a);
    case Op::zlog: return a == 0.0 ? Complex(0) : log(a);
    case Op::zsin: return sin(a);
    case Op::zcos: return cos(a);
    case Op::zsinh: return sinh(a);
    case Op::zcosh: return cosh(a);
    case Op::zconj: return conj(a);
    case Op::zabs: return abs(a);
    case Op::zarg: return arg(a);
    case Op::zreal: return a.real();
    case Op::zimag: return {0.0, a.imag()};
  }
  // clang-format on
  return 0.0;
}

// Where an index lies in each buffer, in elements.
struct Position {
  long long out;
  long long a;
  long long b;
};

// The dimensions along which the output moves, or else those that are summed.
struct IndexSpace {
  int rank = 0;
  unsigned count = 1;
  unsigned lengths[max_rank] = {};
  Position steps[max_rank] = {};

  IndexSpace(const Layout& layout, bool summed) {
    constexpr long long bytes = sizeof(float2);
    for (int d = 0; d < layout.rank; ++d) {
      if ((layout.out_strides[d] == 0) != summed) continue;
      count *= layout.dims[d];
      lengths[rank] = layout.dims[d];
      steps[rank++] = {layout.out_strides[d] / bytes, layout.a_strides[d] / bytes,
                       layout.b_strides[d] / bytes};
    }
  }

  WG_BOTH Position advance(Position at, unsigned index) const {
    for (int d = 0; d < rank; index /= lengths[d++]) {
      const unsigned i = index % lengths[d];
      at = {at.out + i * steps[d].out, at.a + i * steps[d].a, at.b + i * steps[d].b};
    }
    return at;
  }
};

// Whole buffers, and where index 0 lies in them.
struct Operands {
  wg::Output<float2> out;
  const float2* a;
  const float2* b;
  Position start;

  WG_BOTH static Complex read(const float2* buffer, long long i) {
    return buffer == nullptr ? Complex(0) : Complex(buffer[i].x, buffer[i].y);
  }
  WG_BOTH void expect(Position at, Complex value) const {
    out.expected[2 * at.out] = value.real();
    out.expected[2 * at.out + 1] = value.imag();
  }
};

inline void expect_elements(wg::Problem& p, Op op, const Layout& layout, const Operands& in) {
  const IndexSpace space(layout, false);
  // An error in the exponent b * Log(a) is a relative error in the power, and grows with it.
  float* scale = op == Op::zpow ? p.scale(in.out, wg::Norm::scale) : nullptr;
  p.for_each(space.count, [=] WG_BOTH(size_t i) {
    const Position at = space.advance(in.start, i);
    const Complex a = Operands::read(in.a, at.a);
    const Complex b = Operands::read(in.b, at.b);
    const Complex result = evaluate(op, a, b);
    in.expect(at, result);
    if (scale != nullptr && a != 0.0) scale[at.out] = (1 + abs(b * log(a))) * abs(result);
  });
}

struct PartialSum {
  Complex value;
  double energy;  // the sum of |term|^2

  WG_BOTH void add(const PartialSum& other) {
    value += other.value;
    energy += other.energy;
  }
  WG_BOTH void add(Complex term) { add({term, norm(term)}); }
};

inline void expect_sums(wg::Problem& p, Op op, const Layout& layout, const Operands& in) {
  const IndexSpace kept(layout, false);
  const IndexSpace summed(layout, true);
  // A few long sums are cut into pieces, or a few threads would have all the work.
  size_t pieces = 1;
  while (kept.count * pieces < (1 << 18) && summed.count / pieces > 64) pieces *= 2;
  auto* sums = p.temporary<PartialSum>(kept.count * pieces);
  p.for_each(kept.count * pieces, [=] WG_BOTH(size_t i) {
    const Position first = kept.advance(in.start, i % kept.count);
    PartialSum sum{};
    for (size_t term = i / kept.count; term < summed.count; term += pieces) {
      const Position at = summed.advance(first, term);
      sum.add(evaluate(op, Operands::read(in.a, at.a), Operands::read(in.b, at.b)));
    }
    sums[i] = sum;
  });
  for (size_t half = kept.count * pieces / 2; pieces > 1 && half >= kept.count; half /= 2) {
    p.for_each(half, [=] WG_BOTH(size_t i) { sums[i].add(sums[i + half]); });
  }

  // A sum may cancel, so it is judged against the size of its terms. The error of adding them
  // one after another grows with the root of their number.
  float* scale = p.scale(in.out, wg::Norm::scale);
  const double growth = std::sqrt(1 + summed.count / 4.0);
  p.for_each(kept.count, [=] WG_BOTH(size_t i) {
    const Position at = kept.advance(in.start, i);
    PartialSum sum = sums[i];
    if (!clears_output(op)) sum.add(Operands::read(in.out.data, at.out));
    in.expect(at, sum.value);
    scale[at.out] = growth * sqrt(sum.energy);
  });
}
