// Reductions over the threads of a tile.
#pragma once

#include "scan.h"

namespace cooperative_groups {

template <class Value, class Operator>
Value reduce(const coalesced_group& group, Value value, Operator combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

}  // namespace cooperative_groups
