// Reinterpreting and rounding conversions between numbers.
#pragma once

#include <limits>
#include <type_traits>

namespace __wg {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, unsigned long long,
                                std::conditional_t<sizeof(T) == 4, unsigned, unsigned short>>;

template <class T>
unsigned long long to_bits(T value) {
  return __builtin_bit_cast(Bits<T>, value);
}

template <class T>
T from_bits(unsigned long long bits) {
  return __builtin_bit_cast(T, static_cast<Bits<T>>(bits));
}

// A GPU clamps where a C++ conversion is undefined. NaN gives 0 from float to 32 bits, and
// otherwise only the top bit.
template <class Integer, class Real>
Integer saturate(double whole) {
  using Limits = std::numeric_limits<Integer>;
  constexpr bool is_narrow = sizeof(Integer) == 4 && sizeof(Real) == 4;
  if (whole != whole)
    return is_narrow ? 0 : static_cast<Integer>(1ULL << (8 * sizeof(Integer) - 1));
  if (whole <= static_cast<double>(Limits::min())) return Limits::min();
  if (whole >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<Integer>(whole);
}

}  // namespace __wg

inline int __float_as_int(float x) {
  return __builtin_bit_cast(int, x);
}
inline unsigned __float_as_uint(float x) {
  return __builtin_bit_cast(unsigned, x);
}
inline float __int_as_float(int x) {
  return __builtin_bit_cast(float, x);
}
inline float __uint_as_float(unsigned x) {
  return __builtin_bit_cast(float, x);
}
inline long long __double_as_longlong(double x) {
  return __builtin_bit_cast(long long, x);
}
inline double __longlong_as_double(long long x) {
  return __builtin_bit_cast(double, x);
}
inline int __double2hiint(double x) {
  return static_cast<int>(__double_as_longlong(x) >> 32);
}
inline int __double2loint(double x) {
  return static_cast<int>(__double_as_longlong(x));
}
inline double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, static_cast<unsigned long long>(high) << 32 | unsigned(low));
}
inline float __double2float_rn(double x) {
  return static_cast<float>(x);
}
inline float __double2float_rd(double x) {
  const float nearest = static_cast<float>(x);
  return nearest > x ? __builtin_nextafterf(nearest, -__builtin_inff()) : nearest;
}
inline float __double2float_ru(double x) {
  return -__double2float_rd(-x);
}
inline float __double2float_rz(double x) {
  return x < 0 ? __double2float_ru(x) : __double2float_rd(x);
}

#define WARPGRADE_ROUND(Real, name, Integer, mode, round) \
  inline Integer __##Real##2##name##_##mode(Real x) {     \
    return __wg::saturate<Integer, Real>(round(x));       \
  }
#define WARPGRADE_CONVERSIONS(Real, name, Integer)          \
  WARPGRADE_ROUND(Real, name, Integer, rn, __builtin_rint)  \
  WARPGRADE_ROUND(Real, name, Integer, rz, __builtin_trunc) \
  WARPGRADE_ROUND(Real, name, Integer, ru, __builtin_ceil)  \
  WARPGRADE_ROUND(Real, name, Integer, rd, __builtin_floor) \
  inline Real __##name##2##Real##_rn(Integer x) {           \
    return static_cast<Real>(x);                            \
  }

WARPGRADE_CONVERSIONS(float, int, int)
WARPGRADE_CONVERSIONS(float, uint, unsigned)
WARPGRADE_CONVERSIONS(float, ll, long long)
WARPGRADE_CONVERSIONS(float, ull, unsigned long long)
WARPGRADE_CONVERSIONS(double, int, int)
WARPGRADE_CONVERSIONS(double, uint, unsigned)
WARPGRADE_CONVERSIONS(double, ll, long long)
WARPGRADE_CONVERSIONS(double, ull, unsigned long long)
#undef WARPGRADE_ROUND
#undef WARPGRADE_CONVERSIONS
