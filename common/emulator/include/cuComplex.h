// Complex numbers as float2 and double2.
#pragma once

#include <math.h>

#include "vector_types.h"

using cuFloatComplex = float2;
using cuDoubleComplex = double2;
using cuComplex = cuFloatComplex;

// Division scales by the divisor's size first, so that its squared modulus cannot overflow.
#define WARPGRADE_COMPLEX(Complex, Real, suffix)                                  \
  inline Complex make_##Complex(Real re_, Real im_) {                             \
    return {re_, im_};                                                            \
  }                                                                               \
  inline Real cuCreal##suffix(Complex z_) {                                       \
    return z_.x;                                                                  \
  }                                                                               \
  inline Real cuCimag##suffix(Complex z_) {                                       \
    return z_.y;                                                                  \
  }                                                                               \
  inline Real cuCabs##suffix(Complex z_) {                                        \
    return hypot(z_.x, z_.y);                                                     \
  }                                                                               \
  inline Complex cuConj##suffix(Complex z_) {                                     \
    return {z_.x, -z_.y};                                                         \
  }                                                                               \
  inline Complex cuCadd##suffix(Complex a_, Complex b_) {                         \
    return {a_.x + b_.x, a_.y + b_.y};                                            \
  }                                                                               \
  inline Complex cuCsub##suffix(Complex a_, Complex b_) {                         \
    return {a_.x - b_.x, a_.y - b_.y};                                            \
  }                                                                               \
  inline Complex cuCmul##suffix(Complex a_, Complex b_) {                         \
    return {a_.x * b_.x - a_.y * b_.y, a_.x * b_.y + a_.y * b_.x};                \
  }                                                                               \
  inline Complex cuCfma##suffix(Complex a_, Complex b_, Complex sum_) {           \
    return cuCadd##suffix(cuCmul##suffix(a_, b_), sum_);                          \
  }                                                                               \
  inline Complex cuCdiv##suffix(Complex a_, Complex b_) {                         \
    const Real size_ = fabs(b_.x) + fabs(b_.y);                                   \
    const Complex unit_{b_.x / size_, -b_.y / size_};                             \
    const Complex product_ = cuCmul##suffix({a_.x / size_, a_.y / size_}, unit_); \
    const Real norm_ = unit_.x * unit_.x + unit_.y * unit_.y;                     \
    return {product_.x / norm_, product_.y / norm_};                              \
  }
WARPGRADE_COMPLEX(cuFloatComplex, float, f)
WARPGRADE_COMPLEX(cuDoubleComplex, double, )
#undef WARPGRADE_COMPLEX

inline cuComplex make_cuComplex(float re_, float im_) {
  return {re_, im_};
}
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z_) {
  return {z_.x, z_.y};
}
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z_) {
  return {static_cast<float>(z_.x), static_cast<float>(z_.y)};
}
