#include "harness/runner/host_buffer.h"

#include <cstdlib>
#include <cstring>

namespace wg {

HostBuffer::HostBuffer(const Slot& slot, char* shared, Kind kind)
    : slot_(slot),
      shared_(shared),
      skipped_bytes_(kind == Kind::exact_copy && slot.space == Space::pinned ? guard_bytes : 0),
      bytes_(skipped_bytes_ > 0 ? slot.bytes : slot.span()) {
  if (kind != Kind::in_place || !works_in_place()) allocate();
}

bool HostBuffer::works_in_place() {
  if (shared_ == nullptr || slot_.space != Space::pinned) return shared_ != nullptr;
  // Half of each gap is left out, so that no page belongs to a neighbour too.
  pin_ = pin(shared_ + guard_bytes / 2, bytes_ - guard_bytes);
  return pin_ != nullptr;
}

void HostBuffer::allocate() {
  void* memory = nullptr;
  if (slot_.space == Space::pinned) {
    check(cudaMallocHost(&memory, std::max<size_t>(bytes_, 1)), "pinning memory for the case");
    own_ = {static_cast<char*>(memory), [](void* gone) { cudaFreeHost(gone); }};
#if !WG_GPU
    warpgradeNameAllocation(memory, slot_.name.c_str());
#endif
  } else {
    if (posix_memalign(&memory, 4096, bytes_) != 0) throw std::bad_alloc();
    own_ = {static_cast<char*>(memory), std::free};
  }
}

void HostBuffer::take() const {
  if (own_ && shared_ != nullptr) std::memcpy(own_.get(), shared_ + skipped_bytes_, bytes_);
}

void HostBuffer::give_back() const {
  if (own_ && shared_ != nullptr) std::memcpy(shared_ + skipped_bytes_, own_.get(), bytes_);
}

}  // namespace wg
