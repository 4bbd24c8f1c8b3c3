#include "races.h"

#include <algorithm>
#include <cstring>
#include <optional>

namespace emulator::checks {
namespace {

using __wg::Access;

struct SuspectStore {
  Touch touch;
  Stamp earlier;
  std::array<char, 64> old_bytes;

  size_t compared_bytes() const { return std::min(touch.bytes, old_bytes.size()); }
};
std::optional<SuspectStore> suspect;

Pc whole_pc(uint32_t low_bits) {
  const auto nearby = reinterpret_cast<Pc>(running.launch->run_thread);
  return nearby + static_cast<int32_t>(low_bits - static_cast<uint32_t>(nearby));
}

bool in_this_warp(const Stamp& earlier) {
  return block_running_at(earlier.time) == running.block->number &&
         earlier.thread / warp_size == running.thread->warp();
}

// Whether the earlier writer had made this same read a few instructions before, as in `total += x`.
// A write clears only the time of the read before it.
bool is_lost_update(const Touch& touch, const Stamp& earlier) {
  constexpr size_t statement_bytes = 96;
  const Shadow& shadow = touch.region.shadow;
  const Stamp& read = shadow.cells[touch.offset / shadow.grain].first_read;
  return read.time == 0 && read.thread == earlier.thread && whole_pc(read.pc) == touch.pc &&
         earlier.pc - read.pc < statement_bytes;
}

const char* remedy(const Touch& touch, const Stamp& earlier) {
  const bool both_write = is_write(touch.access) && is_write(earlier.access);
  const bool same_block = block_running_at(earlier.time) == running.block->number;
  if (is_lost_update(touch, earlier)) {
    return "If several threads update one value, use an atomic such as atomicAdd. Otherwise, let "
           "all the reads finish before the write.";
  }
  if (whole_pc(earlier.pc) == touch.pc || (both_write && !same_block)) {
    return "Give each element to one thread, or combine values with an atomic such as atomicAdd.";
  }
  if (!same_block) {
    return "Blocks run in any order, and __syncthreads() does not reach across them. Write to a "
           "separate array, use a second kernel, or hand the value over with __threadfence() and "
           "an atomic flag.";
  }
  if (order_of(earlier) == Order::by_shuffle) {
    return "A shuffle or a vote does not order memory. Put __syncwarp() between the two.";
  }
  if (in_this_warp(earlier)) {
    return "Put __syncthreads() between the two, or __syncwarp() if only one warp is involved. "
           "The lanes of a warp need not run in step, even with volatile, so this can pass on one "
           "GPU and fail on the next.";
  }
  return "Put __syncthreads() between the two.";
}

std::string describe_conflict(const Touch& touch, const Stamp& earlier) {
  const uint64_t block = block_running_at(earlier.time);
  const std::string other = block == running.block->number
                                ? describe_thread(earlier.thread) + " of the same block"
                                : describe_thread(earlier.thread, block);
  return format("%s %s %s, which %s %s on {other}, and no barrier orders the two.", who().c_str(),
                verb(touch.access), touch.describe().c_str(), other.c_str(), verb(earlier.access));
}

// `advice` is null for a race that is an error.
void report_race(const Touch& touch, const Stamp& earlier, const char* advice = nullptr) {
  const Kind& kind = advice != nullptr ? kinds::benign_race : kinds::race;
  if (kind.is_error) touch.region.last_race = clock.now;
  if (!is_news(kind, touch.pc, whole_pc(earlier.pc))) return;
  std::vector<Pc> calls = call_stack();
  calls.insert(calls.begin(), touch.pc);
  log_finding({&kind,
               describe_conflict(touch, earlier) + " " +
                   (advice != nullptr ? advice : remedy(touch, earlier)),
               calls, whole_pc(earlier.pc)});
}

void report_early_access(const Touch& touch, const Stamp& copy) {
  touch.region.last_race = clock.now;
  if (!is_news(kinds::race, touch.pc, whole_pc(copy.pc))) return;
  report(kinds::race,
         format("%s %s %s while the asynchronous copy from {other} may still be on its way there. "
                "The thread that copies must commit and wait, and a __syncthreads() must follow "
                "before other threads use the data.",
                who().c_str(), verb(touch.access), touch.describe().c_str()),
         whole_pc(copy.pc));
}

bool is_peek_at_atomic(Access a, Access b) {
  return (a == Access::read && b == Access::atomic_other) ||
         (b == Access::read && a == Access::atomic_other);
}

// Whether two accesses to shared memory are safe, though no barrier orders them. Volatile without
// a fence is how old code trades values in a warp, and a shuffle does not make a store visible.
bool is_safe_in_shared(const Touch& touch, const Stamp& earlier, Order order) {
  if (is_volatile(touch.access) && is_volatile(earlier.access)) return fenced_since_barrier();
  return order == Order::by_flag || (order == Order::by_shuffle && !is_write(earlier.access));
}

// At least one of the two writes.
void compare(const Touch& touch, const Stamp& earlier) {
  if (earlier.access == Access::copy_in_flight) {
    if (touch.access != Access::copy_landing) report_early_access(touch, earlier);
    return;
  }
  if (before_barrier(earlier.time)) return;
  // racecheck watches the same accesses: those to shared memory, less the atomic ones.
  const bool is_watched =
      touch.region.space == Space::shared && !is_atomic(touch.access) && !is_atomic(earlier.access);
  if (!is_watched && is_signal(touch.access) && is_signal(earlier.access)) return;
  const Order order = order_of(earlier);
  if (order == Order::firm || (!is_watched && order != Order::none)) return;
  if (is_watched && is_safe_in_shared(touch, earlier, order)) {
    return report_race(touch, earlier,
                       "It is safe as written, but on a GPU compute-sanitizer accepts only "
                       "__syncthreads() or __syncwarp() between the two, and calls this a race.");
  }
  if (is_peek_at_atomic(touch.access, earlier.access)) {
    if (touch.region.space != Space::shared) return;
    report_race(touch, earlier,
                "That is fine as a first guess for atomicCAS or atomicMax. If the read needs the "
                "final value, put __syncthreads() before it.");
  } else if (touch.access != Access::write && touch.access != Access::volatile_write) {
    report_race(touch, earlier);
  } else if (!suspect) {
    suspect.emplace(SuspectStore{touch, earlier, {}});
    std::memcpy(suspect->old_bytes.data(), touch.data(), suspect->compared_bytes());
  }
}

}  // namespace

const char* verb(Access access) {
  if (is_atomic(access)) return "atomically updates";
  return is_write(access) ? "writes" : "reads";
}

std::string Touch::describe() const {
  std::string whole = region.describe();
  if (bytes == region.bytes) return whole;
  // A wider access may be a vector over narrower elements.
  if (bytes <= 8 && offset % bytes == 0) {
    return format("element %zu of %s", offset / bytes, whole.c_str());
  }
  return format("bytes %zu to %zu of %s", offset, offset + bytes - 1, whole.c_str());
}

void check_races(const Touch& touch, Cell* cells, size_t count) {
  const Time since = horizon(touch.region);
  const Stamp stamp = stamp_now(touch.access, touch.pc);
  const bool writes = is_write(touch.access);
  Time signalled = 0;
  for (Cell* cell = cells; cell != cells + count; ++cell) {
    if (cell->write.time >= since) {
      compare(touch, cell->write);
      if (is_signal(cell->write.access)) signalled = std::max(signalled, cell->write.time);
    }
    if (!writes) {
      note_read(*cell, stamp, since);
      continue;
    }
    if (cell->first_read.time >= since) compare(touch, cell->first_read);
    if (cell->last_read.time >= since) compare(touch, cell->last_read);
    if (!is_signal(touch.access)) cell->first_read.time = cell->last_read.time = 0;
    cell->write = stamp;
  }
  if (!is_signal(touch.access)) return;
  if (touch.access != Access::volatile_write) acquire(signalled);
  if (writes) ++clock.now;  // What the thread does next is not part of this signal.
}

void judge_last_store() {
  if (!suspect) return;
  const SuspectStore store = *suspect;
  suspect.reset();
  const bool same =
      std::memcmp(store.old_bytes.data(), store.touch.data(), store.compared_bytes()) == 0;
  report_race(store.touch, store.earlier,
              same ? "The store leaves the value as it was, so it does no harm here. One thread's "
                     "store would be enough."
                   : nullptr);
}

void forget_last_store() {
  suspect.reset();
}

}  // namespace emulator::checks
