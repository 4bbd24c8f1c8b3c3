// Where a case's buffers lie in the memory that the judge and the runner share.
#pragma once

#include <algorithm>

#include "harness/protocol/record.h"

namespace wg {

// A `scratch` buffer is an input that the call may overwrite.
enum class Role { input, output, both, scratch };

// Where the student's code finds a buffer: on the GPU, or in one of two kinds of host memory.
enum class Space { device, pageable, pinned };

// The host buffer that holds what the student's function returned.
constexpr const char* return_value_name = "the return value";

// Each buffer lies between two gaps of this size, filled with a byte that reads as NaN.
constexpr size_t guard_bytes = 64 << 10;
constexpr int guard_byte = 0xff;

struct Slot {
  std::string name;
  Role role;
  size_t offset;  // of the gap before the buffer
  size_t bytes;   // of the buffer alone
  Space space = Space::device;

  // This one comes back in the runner's reply, so that it gives the GPU no work that would be
  // timed.
  bool is_return_value() const { return name == return_value_name; }
  // An array that the student's code finds in host memory.
  bool is_host_array() const { return space != Space::device && !is_return_value(); }

  // The buffer with both its gaps. Buffers are aligned as cudaMalloc aligns them.
  size_t span() const { return guard_bytes + (bytes + 255) / 256 * 256 + guard_bytes; }
};

inline size_t total_span(const std::vector<Slot>& slots) {
  return slots.empty() ? 0 : slots.back().offset + slots.back().span();
}

inline bool has_host_arrays(const std::vector<Slot>& slots) {
  return std::any_of(slots.begin(), slots.end(),
                     [](const Slot& slot) { return slot.is_host_array(); });
}

// The size of the call's return value, or 0 if it has none.
inline size_t return_bytes(const std::vector<Slot>& slots) {
  for (const Slot& slot : slots) {
    if (slot.is_return_value()) return slot.bytes;
  }
  return 0;
}

inline std::string encode_slots(const std::vector<Slot>& slots) {
  std::string text;
  for (const Slot& slot : slots) {
    text += slot.name + ":" + std::to_string(static_cast<int>(slot.role)) + ":" +
            std::to_string(slot.bytes) + ":" + std::to_string(static_cast<int>(slot.space)) + ";";
  }
  return text;
}

inline std::vector<Slot> decode_slots(const std::string& text) {
  std::vector<Slot> slots;
  for (const std::string& entry : split(text, ';')) {
    const std::vector<std::string> parts = split(entry, ':');
    slots.push_back({parts.at(0), static_cast<Role>(std::stoi(parts.at(1))), total_span(slots),
                     std::stoull(parts.at(2)), static_cast<Space>(std::stoi(parts.at(3)))});
  }
  return slots;
}

}  // namespace wg
