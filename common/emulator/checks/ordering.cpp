#include "ordering.h"

#include <algorithm>
#include <unordered_map>

#include "events.h"

namespace emulator::checks {
namespace {

using LaneTimes = std::array<Time, warp_size>;

struct BlockOrder {
  Time start = 0, barrier = 0, last_fence = 0;
  Time acquired_by_all = 0, acquired_by_any = 0;
  std::vector<Time> acquired;  // By thread.
  // Times left over from an earlier block precede `start`, so these need no clearing.
  std::array<Time, max_block_threads / warp_size> whole_warp_sync{};
  std::vector<LaneTimes> lane_sync;  // [thread][lane]: when the thread last heard from the lane.
};

// What a thread had done, or knew to be done, when it fenced.
struct Fence {
  Time time, barrier, warp_sync, acquired;
  unsigned thread;
  bool whole_device;
};

struct Turn {
  Time start;
  uint64_t block;
};

std::vector<BlockOrder> slots;
BlockOrder* current = nullptr;
std::vector<Turn> turns;
std::unordered_map<uint64_t, std::vector<Fence>> fences;  // By block, in order of time.

Time acquired_by(unsigned thread) {
  return std::max(current->acquired[thread], current->acquired_by_all);
}

Time heard_from(unsigned thread, unsigned lane) {
  const Time whole = current->whole_warp_sync[thread / warp_size];
  return current->lane_sync.empty() ? whole : std::max(whole, current->lane_sync[thread][lane]);
}

bool covers(const Fence& fence, const Stamp& write) {
  const bool same_warp = fence.thread / warp_size == write.thread / warp_size;
  return fence.thread == write.thread || write.time < fence.barrier ||
         write.time < fence.acquired || (same_warp && write.time < fence.warp_sync);
}

bool was_fenced(const Stamp& write, uint64_t block, Time by) {
  const auto found = fences.find(block);
  if (found == fences.end()) return false;
  const std::vector<Fence>& list = found->second;
  auto fence = std::partition_point(list.begin(), list.end(),
                                    [&](const Fence& fence) { return fence.time <= write.time; });
  for (; fence != list.end() && fence->time <= by; ++fence) {
    if ((fence->whole_device || block == running.block->number) && covers(*fence, write)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Clock clock;

void order_launch() {
  clock.launch_start = ++clock.now;
  turns.clear();
  fences.clear();
}

void order_block(const Block& block, bool is_new) {
  slots.resize(std::max(slots.size(), block.slot + 1));
  current = &slots[block.slot];
  clock.turn_start = ++clock.now;
  turns.push_back({clock.now, block.number});
  if (is_new) {
    current->start = current->barrier = clock.now;
    current->acquired_by_all = current->acquired_by_any = 0;
    current->acquired.assign(block.threads.size(), 0);
  }
  clock.block_start = current->start;
  clock.barrier = current->barrier;
}

void order_barrier() {
  clock.barrier = current->barrier = ++clock.now;
  current->acquired_by_all = current->acquired_by_any;
}

void lanes_synchronise(unsigned warp, unsigned lanes) {
  ++clock.now;
  const auto for_each_member = [&](auto visit) {
    for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
      visit(warp * warp_size + __builtin_ctz(rest));
    }
  };
  if (current->acquired_by_any > current->acquired_by_all) {
    Time latest = 0;
    for_each_member([&](unsigned thread) { latest = std::max(latest, acquired_by(thread)); });
    for_each_member([&](unsigned thread) { current->acquired[thread] = latest; });
  }
  if (lanes == running.block->warps[warp].alive) {
    current->whole_warp_sync[warp] = clock.now;
    return;
  }
  current->lane_sync.resize(max_block_threads);
  LaneTimes joined{};
  for_each_member([&](unsigned thread) {
    const LaneTimes& known = current->lane_sync[thread];
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      joined[lane] = std::max(joined[lane], known[lane]);
    }
    joined[thread % warp_size] = clock.now;
  });
  for_each_member([&](unsigned thread) { current->lane_sync[thread] = joined; });
}

void fence(bool whole_device) {
  const unsigned thread = running.thread->rank;
  current->last_fence = ++clock.now;
  fences[running.block->number].push_back({clock.now, clock.barrier,
                                           heard_from(thread, thread % warp_size),
                                           acquired_by(thread), thread, whole_device});
}

void acquire(Time time) {
  Time& own = current->acquired[running.thread->rank];
  own = std::max(own, time);
  current->acquired_by_any = std::max(current->acquired_by_any, time);
}

uint64_t block_running_at(Time time) {
  if (time >= clock.turn_start) return running.block->number;
  const auto after = std::partition_point(turns.begin(), turns.end(),
                                          [&](const Turn& turn) { return turn.start <= time; });
  return std::prev(after)->block;
}

bool is_ordered(const Stamp& earlier) {
  if (earlier.time < clock.launch_start) return true;
  const unsigned thread = running.thread->rank;
  const uint64_t block = block_running_at(earlier.time);
  if (block == running.block->number) {
    if (earlier.thread == thread || earlier.time < clock.barrier) return true;
    if (earlier.thread / warp_size == thread / warp_size &&
        earlier.time < heard_from(thread, earlier.thread % warp_size)) {
      return true;
    }
  }
  const Time acquired = acquired_by(thread);
  if (earlier.time > acquired) return false;
  // Only a plain store can linger unseen behind a flag that was written after it.
  return !is_write(earlier.access) || is_signal(earlier.access) ||
         was_fenced(earlier, block, acquired);
}

bool fenced_since_barrier() {
  return current->last_fence > clock.barrier;
}

}  // namespace emulator::checks
