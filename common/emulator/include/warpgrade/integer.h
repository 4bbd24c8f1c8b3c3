// Integer intrinsics, and CUDA's unqualified min and max.
#pragma once

#include "../vector_types.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define WARPGRADE_MIN_MAX(Result, First, Second) \
  inline Result min(First a, Second b) {         \
    return (Result)a < (Result)b ? a : b;        \
  }                                              \
  inline Result max(First a, Second b) {         \
    return (Result)a > (Result)b ? a : b;        \
  }
#define WARPGRADE_MIXED_SIGNS(T)                        \
  WARPGRADE_MIN_MAX(T, T, T)                            \
  WARPGRADE_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  WARPGRADE_MIN_MAX(unsigned T, T, unsigned T)          \
  WARPGRADE_MIN_MAX(unsigned T, unsigned T, T)
// NOLINTEND(bugprone-macro-parentheses)
WARPGRADE_MIXED_SIGNS(int)
WARPGRADE_MIXED_SIGNS(long)
WARPGRADE_MIXED_SIGNS(long long)
#undef WARPGRADE_MIN_MAX
#undef WARPGRADE_MIXED_SIGNS

inline unsigned umin(unsigned a, unsigned b) {
  return min(a, b);
}
inline unsigned umax(unsigned a, unsigned b) {
  return max(a, b);
}
inline long long llmin(long long a, long long b) {
  return min(a, b);
}
inline long long llmax(long long a, long long b) {
  return max(a, b);
}
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) {
  return min(a, b);
}
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) {
  return max(a, b);
}

inline int __popc(unsigned x) {
  return __builtin_popcount(x);
}
inline int __popcll(unsigned long long x) {
  return __builtin_popcountll(x);
}
inline int __clz(int x) {
  return x == 0 ? 32 : __builtin_clz(x);
}
inline int __clzll(long long x) {
  return x == 0 ? 64 : __builtin_clzll(x);
}
inline int __ffs(int x) {
  return __builtin_ffs(x);
}
inline int __ffsll(long long x) {
  return __builtin_ffsll(x);
}

inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(x);
}
inline unsigned __brev(unsigned x) {
  return __brevll(x) >> 32;
}

// The position of the offset-th set bit, counting from `base` upwards, or downwards if negative.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if ((mask >> bit & 1) != 0) offset -= step;
    if (offset == 0) return bit;
  }
  return ~0U;
}

inline int __mulhi(int a, int b) {
  return static_cast<int>(1LL * a * b >> 32);
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return 1ULL * a * b >> 32;
}
inline long long __mul64hi(long long a, long long b) {
  return __int128_t{a} * b >> 64;
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t{a} * b >> 64;
}
inline int __mul24(int a, int b) {
  return static_cast<int>(1LL * (int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8));
}
inline unsigned __umul24(unsigned a, unsigned b) {
  return (a & 0xffffff) * (b & 0xffffff);
}
inline int __hadd(int a, int b) {
  return static_cast<int>((0LL + a + b) >> 1);
}
inline int __rhadd(int a, int b) {
  return static_cast<int>((1LL + a + b) >> 1);
}
inline unsigned __uhadd(unsigned a, unsigned b) {
  return (0ULL + a + b) >> 1;
}
inline unsigned __urhadd(unsigned a, unsigned b) {
  return (1ULL + a + b) >> 1;
}
inline unsigned __sad(int a, int b, unsigned sum) {
  return sum + max(a, b) - min(a, b);
}
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return sum + max(a, b) - min(a, b);
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (1ULL * high << 32 | low) << min(shift, 32U) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (1ULL * high << 32 | low) >> min(shift, 32U);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const unsigned long long bytes = 1ULL * high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline int __dp4a(char4 a, char4 b, int sum) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
inline int __dp4a(int a, int b, int sum) {
  return __dp4a(__builtin_bit_cast(char4, a), __builtin_bit_cast(char4, b), sum);
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return __dp4a(__builtin_bit_cast(uchar4, a), __builtin_bit_cast(uchar4, b), sum);
}
