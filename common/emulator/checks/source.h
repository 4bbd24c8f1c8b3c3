// Looks up names in the text of a checked source.
#pragma once

#include <string>

namespace emulator::checks {

// "`name`" for the array whose subscript ends at this place, or else "an array".
std::string array_at(const char* file, unsigned line, unsigned column);

}  // namespace emulator::checks
