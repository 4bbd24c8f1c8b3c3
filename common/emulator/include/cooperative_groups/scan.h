// Scans over the threads of a tile, and the operators that they and reductions take.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

#define WARPGRADE_OPERATOR(name, result)                               \
  template <class Value>                                               \
  struct name {                                                        \
    Value operator()(Value left, Value right) const { return result; } \
  };
WARPGRADE_OPERATOR(plus, left + right)
WARPGRADE_OPERATOR(less, right < left ? right : left)
WARPGRADE_OPERATOR(greater, left < right ? right : left)
WARPGRADE_OPERATOR(bit_and, (left & right))
WARPGRADE_OPERATOR(bit_or, left | right)
WARPGRADE_OPERATOR(bit_xor, left ^ right)
#undef WARPGRADE_OPERATOR

template <class Value, class Operator = plus<Value>>
Value inclusive_scan(const coalesced_group& group, Value value, Operator combine = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const Value before = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(before, value);
  }
  return value;
}

template <class Value, class Operator = plus<Value>>
Value exclusive_scan(const coalesced_group& group, Value value, Operator combine = {}) {
  const Value before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? Value{} : before;
}

}  // namespace cooperative_groups
