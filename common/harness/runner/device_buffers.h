// The memory in which the student's code finds a case's buffers.
#pragma once

#include <functional>
#include <memory>

#include "harness/api/call.h"
#include "harness/runner/host_buffer.h"

namespace wg {

class DeviceBuffers {
 public:
  enum class Mode {
    // One allocation that mirrors the shared host memory, guard gaps and poison included.
    mirrored,
    // An exact allocation for each buffer, outputs uninitialised, for tools that watch accesses.
    separate,
  };

  explicit DeviceBuffers(Mode mode) : mode_(mode) {}

  // Gives the start of the host memory that holds the slots, of which so many bytes are needed.
  using HostMemory = std::function<char*(size_t)>;

  // Makes room for the buffers of a "prepare" record. If it has an IPC handle, they are the
  // judge's own memory, and nothing needs copying.
  void arrange(const Record& request, const HostMemory& host_memory);
  void renew_workspace(size_t bytes);
  bool has_any_on_device() const;

  void upload() const;
  void download() const;
  // Queues a copy within the judge's GPU memory.
  void start_copy(size_t bytes) const;

  // The buffers that the call writes, and their sizes.
  std::vector<std::pair<void*, size_t>> outputs() const;
  const std::vector<HostBuffer>& host_buffers() const { return host_buffers_; }
  // Null if the problem has none.
  const HostBuffer* return_value() const;
  Arguments arguments(Record request) const;
  Arguments without_buffers(const Record& request) const { return {request, {}, workspace_.get()}; }

 private:
  using DeviceMemory = std::shared_ptr<void>;
  void borrow(const Record& request);
  void arrange_host_buffers(const HostMemory& host_memory);
  size_t mirrored_bytes() const { return borrowed_ ? 0 : total_span(slots_); }

  Mode mode_;
  std::vector<Slot> slots_;
  std::map<std::string, void*> buffers_;
  std::vector<DeviceMemory> separate_;
  std::vector<HostBuffer> host_buffers_;
  std::string host_layout_;
  char* host_ = nullptr;
  DeviceMemory arena_;
  size_t arena_bytes_ = 0;
  bool borrowed_ = false;
  std::string handle_;
  DeviceMemory workspace_;
};

}  // namespace wg
