// The memory that kernels get from malloc and new. Accesses inside it go unchecked.
#pragma once

#include <cstdint>

namespace emulator::checks {

bool in_device_heap(uintptr_t address);

}  // namespace emulator::checks
