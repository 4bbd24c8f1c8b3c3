#include "harness/runner/device_buffers.h"

#include <algorithm>

#include "harness/device/check.h"

namespace wg {
namespace {

std::shared_ptr<void> device_memory(size_t bytes, [[maybe_unused]] const std::string& name) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, std::max<size_t>(bytes, 1)), "allocating GPU memory for the case");
#if !WG_GPU
  warpgradeNameAllocation(memory, name.c_str());
#endif
  return {memory, [](void* gone) { cudaFree(gone); }};
}

void transfer(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) {
  if (bytes > 0) check(cudaMemcpy(to, from, bytes, direction), "copying the case's buffers");
}

}  // namespace

void DeviceBuffers::borrow([[maybe_unused]] const Record& request) {
#if WG_GPU
  if (request.text("wg.handle") == handle_) return;
  arena_.reset();
  cudaIpcMemHandle_t handle;
  request.read_bytes("wg.handle", &handle, sizeof handle);
  void* memory = nullptr;
  check(cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess),
        "opening the judge's GPU memory");
  arena_ = {memory, [](void* gone) { cudaIpcCloseMemHandle(gone); }};
  arena_bytes_ = 0;
  handle_ = request.text("wg.handle");
#endif
}

void DeviceBuffers::arrange(const Record& request, const HostMemory& host_memory) {
  slots_ = decode_slots(request.text("wg.slots"));
  buffers_.clear();
  separate_.clear();
  borrowed_ = request.has("wg.handle");
  if (borrowed_) {
    borrow(request);
  } else if (mode_ == Mode::mirrored && total_span(slots_) > arena_bytes_) {
    arena_.reset();
    handle_.clear();
    arena_ = device_memory(total_span(slots_), "the case's buffers");
    arena_bytes_ = total_span(slots_);
  }
  arrange_host_buffers(host_memory);
  for (const Slot& slot : slots_) {
    if (slot.space != Space::device) continue;
    if (mode_ == Mode::separate) {
      buffers_[slot.name] = separate_.emplace_back(device_memory(slot.bytes, slot.name)).get();
    } else {
      buffers_[slot.name] = static_cast<char*>(arena_.get()) + slot.offset + guard_bytes;
    }
  }
}

void DeviceBuffers::arrange_host_buffers(const HostMemory& host_memory) {
  // Pinning takes long, so the repetitions of a case share their buffers.
  const std::string layout = encode_slots(slots_);
  if (layout != host_layout_) {
    host_layout_.clear();
    host_buffers_.clear();
    host_ = borrowed_ && !has_host_arrays(slots_) ? nullptr : host_memory(total_span(slots_));
    using Kind = HostBuffer::Kind;
    const Kind copied = mode_ == Mode::separate ? Kind::exact_copy : Kind::copy;
    for (const Slot& slot : slots_) {
      if (slot.space == Space::device) continue;
      char* const shared = borrowed_ && slot.is_return_value() ? nullptr : host_ + slot.offset;
      host_buffers_.emplace_back(slot, shared, borrowed_ ? Kind::in_place : copied);
    }
    host_layout_ = layout;
  }
  for (const HostBuffer& buffer : host_buffers_) buffers_[buffer.slot().name] = buffer.data();
}

bool DeviceBuffers::has_any_on_device() const {
  return host_buffers_.size() < slots_.size();
}

const HostBuffer* DeviceBuffers::return_value() const {
  for (const HostBuffer& buffer : host_buffers_) {
    if (buffer.slot().is_return_value()) return &buffer;
  }
  return nullptr;
}

Arguments DeviceBuffers::arguments(Record request) const {
  const HostBuffer* const value = return_value();
  request.set("wg.return_bytes", value != nullptr ? static_cast<double>(value->slot().bytes) : 0);
  return {std::move(request), buffers_, workspace_.get()};
}

void DeviceBuffers::renew_workspace(size_t bytes) {
  workspace_.reset();
  workspace_ = device_memory(bytes, "workspace");
  if (mode_ == Mode::mirrored) {
    check(cudaMemset(workspace_.get(), guard_byte, bytes), "poisoning the workspace");
  }
}

void DeviceBuffers::upload() const {
  for (const HostBuffer& buffer : host_buffers_) buffer.take();
  if (mode_ == Mode::mirrored) {
    return transfer(arena_.get(), host_, mirrored_bytes(), cudaMemcpyHostToDevice);
  }
  for (const Slot& slot : slots_) {
    if (slot.role == Role::output || slot.space != Space::device) continue;
    transfer(buffers_.at(slot.name), host_ + slot.offset + guard_bytes, slot.bytes,
             cudaMemcpyHostToDevice);
  }
}

void DeviceBuffers::start_copy(size_t bytes) const {
  auto* const start = static_cast<char*>(arena_.get());
  cudaMemcpyAsync(start + (bytes + 255) / 256 * 256, start, bytes, cudaMemcpyDeviceToDevice);
}

std::vector<std::pair<void*, size_t>> DeviceBuffers::outputs() const {
  std::vector<std::pair<void*, size_t>> outputs;
  for (const Slot& slot : slots_) {
    if (slot.role == Role::input || slot.role == Role::scratch) continue;
    outputs.emplace_back(buffers_.at(slot.name), slot.bytes);
  }
  return outputs;
}

void DeviceBuffers::download() const {
  if (mode_ == Mode::mirrored) {
    transfer(host_, arena_.get(), mirrored_bytes(), cudaMemcpyDeviceToHost);
  }
  for (const HostBuffer& buffer : host_buffers_) buffer.give_back();
  for (const Slot& slot : slots_) {
    if (mode_ == Mode::mirrored || slot.space != Space::device) continue;
    transfer(host_ + slot.offset + guard_bytes, buffers_.at(slot.name), slot.bytes,
             cudaMemcpyDeviceToHost);
  }
}

}  // namespace wg
