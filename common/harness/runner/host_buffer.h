// The host memory in which the student's code finds the buffers that are not on the device.
#pragma once

#include <memory>

#include "harness/device/pinning.h"
#include "harness/protocol/layout.h"

namespace wg {

class HostBuffer {
 public:
  enum class Kind {
    // The memory that the judge shares, so that a call needs no copy. Else as `copy`.
    in_place,
    copy,
    // A copy whose pinned memory has no guard gaps, so that a checker sees an access beyond it.
    exact_copy,
  };

  // `shared` is the slot's span in the judge's memory, or null if the buffer is not to pass there.
  HostBuffer(const Slot& slot, char* shared, Kind kind);

  const Slot& slot() const { return slot_; }
  void* data() const { return (own_ ? own_.get() : shared_) + guard_bytes - skipped_bytes_; }

  void take() const;
  void give_back() const;

 private:
  bool works_in_place();
  void allocate();

  Slot slot_;
  char* shared_;
  size_t skipped_bytes_;  // of the slot's span, before this memory starts
  size_t bytes_;
  std::unique_ptr<char, void (*)(void*)> own_{nullptr, nullptr};
  Pin pin_{nullptr, nullptr};
};

}  // namespace wg
