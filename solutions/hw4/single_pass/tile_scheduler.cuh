// A dynamic tile scheduler for the fused passes. Blocks claim tiles from atomic counters. The
// second pass follows a short way behind the first, so that its input is still in L2.
#pragma once

#include <climits>
#include <cuda/atomic>

#include "l2_partitions.cuh"
#include "tables.cuh"

namespace {

// What a compute group does in one step: a tile of either pass, nothing for now, or exit.
enum class Work { first_pass, second_pass, idle, stop };

struct Task {
  Work work;
  int tile;
  Origin origin;
  TileTwiddles twiddles;
};

// The counters that all blocks share. They are set to zero before each launch.
struct Progress {
  int first_pass_claimed;  // tiles
  int pairs_claimed[2];    // by each partition, which takes one second-pass tile from each pair
  int finished[INT_MAX >> (max_tile_bits + 1)];  // first-pass tiles, for each array
};

using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

__device__ Counter finished_tiles(Progress& progress, int tile) {
  return Counter(progress.finished[tile >> device_plan.pass[0].outer_bits]);
}

// Claims a second-pass tile from its own partition of L2 whenever the first pass is far enough
// ahead, and a first-pass tile otherwise. It waits only for tiles that a running block has already
// claimed, so there is no deadlock, in whatever order the blocks start.
class Scheduler {
 public:
  __device__ Scheduler(Progress& progress, int tiles)
      : progress_(progress), tiles_(tiles), partition_(partition_of_this_sm()) {}

  __device__ void choose(Task& task) {
    if (!waiting_) claim();
    task.work = work_;
    task.tile = tile_;
    if (work_ == Work::first_pass) task.origin = origin_of(device_plan.pass[0], tile_);
    if (work_ != Work::second_pass) return;
    task.origin = origin_of(device_plan.pass[1], tile_);
    task.twiddles = device_tables.twiddles_of_tile(device_plan.pass[1], tile_);
    // A second-pass tile needs all the first-pass tiles of its array. One of those may be this
    // group's current task, so the group gets an idle step instead of being blocked.
    waiting_ = finished_tiles(progress_, tile_).load(cuda::memory_order_acquire) < array_tiles();
    if (waiting_) task.work = Work::idle;
  }

 private:
  static __device__ int array_tiles() { return 1 << device_plan.pass[0].outer_bits; }

  // How many tiles the first pass keeps ahead. With fewer, the second pass has to wait for its
  // input, and with more, the intermediate data spills from an H100's L2.
  static __device__ int lead() { return max(array_tiles() + 100, 310); }

  __device__ void claim() {
    while (partitions_done_ < 2) {
      const int partition = partition_ ^ partitions_done_;
      const int first_claimed =
          Counter(progress_.first_pass_claimed).load(cuda::memory_order_relaxed);
      const int second_claimed =
          2 * Counter(progress_.pairs_claimed[partition]).load(cuda::memory_order_relaxed);
      if (first_claimed < tiles_ && first_claimed - second_claimed <= lead()) {
        work_ = Work::first_pass;
        tile_ = atomicAdd(&progress_.first_pass_claimed, 1);
        if (tile_ < tiles_) return;
      } else if (const int pair = atomicAdd(&progress_.pairs_claimed[partition], 1);
                 2 * pair < tiles_) {
        work_ = Work::second_pass;
        tile_ = 2 * pair + (partition ^ partition_of_pair[pair]);
        return;
      } else {
        ++partitions_done_;  // this partition has no tiles left, so take the other's
      }
    }
    work_ = Work::stop;
  }

  Progress& progress_;
  int tiles_;
  int partition_;
  int partitions_done_ = 0;
  Work work_ = Work::idle;
  int tile_ = 0;
  bool waiting_ = false;
};

}  // namespace
