// Shuffles, votes, matches and reductions across the lanes of a warp.
#pragma once

#include "abi.h"
#include "conversions.h"

namespace __wg {

inline unsigned lane() {
  return __wg_thread_rank() % 32;
}

template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  return from_bits<T>(__wg_warp_collective(WarpOp::shuffle, mask, to_bits(value), source));
}

inline unsigned collect(WarpOp op, unsigned mask, long long value) {
  return static_cast<unsigned>(__wg_warp_collective(op, mask, value, 0));
}

}  // namespace __wg

inline void __syncwarp(unsigned mask = ~0U) {
  __wg::collect(__wg::WarpOp::sync, mask, 0);
}
inline unsigned __activemask(int line = __builtin_LINE()) {
  return __wg::collect(__wg::WarpOp::active_mask, ~0U, line);
}
inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return __wg::collect(__wg::WarpOp::ballot, mask, predicate);
}
inline int __any_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
inline int __all_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
inline int __uni_sync(unsigned mask, int predicate) {
  const int all = __all_sync(mask, predicate);
  return __any_sync(mask, predicate) == all;
}

// A warp splits into segments of `width` lanes. A lane whose source lies past the end of its
// segment keeps its own value.
#define WARPGRADE_WARP_FUNCTIONS(T)                                                       \
  inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) {              \
    return __wg::shuffle(mask, value, (__wg::lane() & -width) | (source & (width - 1)));  \
  }                                                                                       \
  inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {       \
    const unsigned lane = __wg::lane(), step = delta % 32;                                \
    return __wg::shuffle(mask, value, (lane & (width - 1)) >= step ? lane - step : lane); \
  }                                                                                       \
  inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {     \
    const unsigned lane = __wg::lane(), source = lane + delta % 32;                       \
    return __wg::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);    \
  }                                                                                       \
  inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {            \
    const unsigned lane = __wg::lane(), source = lane ^ (flip & 31);                      \
    return __wg::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);    \
  }                                                                                       \
  inline unsigned __match_any_sync(unsigned mask, T value) {                              \
    return __wg::collect(__wg::WarpOp::match, mask, __wg::to_bits(value));                \
  }                                                                                       \
  inline unsigned __match_all_sync(unsigned mask, T value, int* all_equal) {              \
    const unsigned equal = __match_any_sync(mask, value);                                 \
    *all_equal = equal == __ballot_sync(mask, 1);                                         \
    return *all_equal ? mask : 0;                                                         \
  }

WARPGRADE_WARP_FUNCTIONS(int)
WARPGRADE_WARP_FUNCTIONS(unsigned)
WARPGRADE_WARP_FUNCTIONS(long)
WARPGRADE_WARP_FUNCTIONS(unsigned long)
WARPGRADE_WARP_FUNCTIONS(long long)
WARPGRADE_WARP_FUNCTIONS(unsigned long long)
WARPGRADE_WARP_FUNCTIONS(float)
WARPGRADE_WARP_FUNCTIONS(double)
#undef WARPGRADE_WARP_FUNCTIONS

#define WARPGRADE_REDUCTION(T, name, op)                                 \
  inline T __reduce_##name##_sync(unsigned mask, T value) {              \
    return static_cast<T>(__wg::collect(__wg::WarpOp::op, mask, value)); \
  }

WARPGRADE_REDUCTION(int, add, sum)
WARPGRADE_REDUCTION(int, min, min)
WARPGRADE_REDUCTION(int, max, max)
WARPGRADE_REDUCTION(unsigned, add, sum)
WARPGRADE_REDUCTION(unsigned, min, min)
WARPGRADE_REDUCTION(unsigned, max, max)
WARPGRADE_REDUCTION(unsigned, and, bit_and)
WARPGRADE_REDUCTION(unsigned, or, bit_or)
WARPGRADE_REDUCTION(unsigned, xor, bit_xor)
#undef WARPGRADE_REDUCTION
