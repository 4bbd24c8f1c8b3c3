// The runner's own kernels: the copy that speed is measured against, and the emptying of a GPU's
// cache before each timed call.
#pragma once

#include "harness/opencl/runner/commands.h"

namespace wg {

class Yardstick {
 public:
  explicit Yardstick(const Device& device) : device_(device) {
    const char* text = R"(
        kernel void copy(global const uint4* from, global uint4* to) {
          to[get_global_id(0)] = from[get_global_id(0)];
        }
        kernel void scan(global int4* ballast) {
          if (any(ballast[get_global_id(0)] == 0)) ballast[0] = -1;
        })";
    cl_program program = clCreateProgramWithSource(device.context, 1, &text, nullptr, nullptr);
    wgcl::check(clBuildProgram(program, 1, &device.id, "", nullptr, nullptr), "building a kernel");
    copy_ = clCreateKernel(program, "copy", nullptr);
    scan_ = clCreateKernel(program, "scan", nullptr);
    group_size_ = std::min<size_t>(
        256, wgcl::device_info<size_t>(device.queue, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  }

  // Gives the command, for which all is then ready.
  Commands::Command copy(size_t bytes) {
    const size_t group_bytes = group_size_ * sizeof(cl_uint4);
    bytes = std::max<size_t>((bytes + group_bytes - 1) / group_bytes, 1) * group_bytes;
    if (bytes > copy_bytes_) {
      from_ = to_ = nullptr;
      from_ = filled(bytes);
      to_ = filled(bytes);
      copy_bytes_ = bytes;
      wgcl::set_argument(copy_, 0, from_.get());
      wgcl::set_argument(copy_, 1, to_.get());
    }
    return [this, items = bytes / sizeof(cl_uint4)](cl_event* event) {
      return clEnqueueNDRangeKernel(device_.queue, copy_, 1, nullptr, &items, &group_size_, 0,
                                    nullptr, event);
    };
  }

  // It reads, since lines that were written would go back to memory during the timed call. Drivers
  // do not agree on which cache they report, so the ballast is larger than any. It is read again
  // until there has been time to enqueue `commands` behind it. Gives its end, or null on a CPU.
  SharedEvent start_flush(size_t commands) {
    constexpr size_t ballast_bytes = 256 << 20, commands_per_reading = 2, most_readings = 32;
    if (device_.is_cpu) return nullptr;
    if (!ballast_) {
      ballast_ = filled(ballast_bytes);
      wgcl::set_argument(scan_, 0, ballast_.get());
    }
    const size_t items = ballast_bytes / sizeof(cl_int4);
    cl_event end = nullptr;
    for (size_t left = std::min(1 + commands / commands_per_reading, most_readings); left-- > 0;) {
      wgcl::check(clEnqueueNDRangeKernel(device_.queue, scan_, 1, nullptr, &items, &group_size_, 0,
                                         nullptr, left == 0 ? &end : nullptr),
                  "emptying the cache");
    }
    return {end, clReleaseEvent};
  }

 private:
  SharedBuffer filled(size_t bytes) const {
    SharedBuffer buffer = device_.buffer(bytes);
    device_.fill(buffer.get(), bytes);
    return buffer;
  }

  const Device& device_;
  cl_kernel copy_ = nullptr;
  cl_kernel scan_ = nullptr;
  size_t group_size_ = 1;
  size_t copy_bytes_ = 0;
  SharedBuffer from_, to_, ballast_;
};

}  // namespace wg
