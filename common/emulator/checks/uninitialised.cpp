#include "uninitialised.h"

#include <algorithm>
#include <cstring>
#include <optional>

namespace emulator::checks {
namespace {

struct Read {
  const Region* region;
  std::string description;
  std::vector<Pc> calls;
  bool matters;
};

std::vector<Read> reads;
std::optional<Touch> watched;
Time last_shared_read = 0;

// Library code such as sincos stores without the hooks seeing it, so the bytes have the last word.
bool looks_untouched(const Touch& touch) {
  const char* const data = touch.data();
  const auto* const pattern = reinterpret_cast<const char*>(&poison);
  for (size_t i = 0; i < touch.bytes; ++i) {
    const size_t at = touch.offset + i;
    const char original = at < touch.region.poisoned_bytes ? pattern[at % sizeof(poison)] : 0;
    if (data[i] != original) return false;
  }
  return true;
}

// Arithmetic keeps a NaN's payload, and moves an integer count only a little.
bool holds_poison(const Touch& touch) {
  constexpr uint32_t as_double = 0x7fffb4b4;  // The high word of the float, converted.
  for (size_t at = 0; at + sizeof(poison) <= touch.bytes; at += sizeof(poison)) {
    uint32_t word = 0;
    std::memcpy(&word, touch.data() + at, sizeof(word));
    const uint32_t magnitude = word & 0x7fffffff;
    if (magnitude == poison || magnitude == as_double) return true;
    if (touch.bytes == sizeof(word) && word - poison < 65536) return true;
  }
  return false;
}

bool holds_unset_local(const Touch& touch) {
  constexpr uint32_t pattern = __wg::unset_byte * 0x01010101U;
  return touch.bytes >= sizeof(pattern) &&
         std::memcmp(touch.data(), &pattern, sizeof(pattern)) == 0;
}

void report_unset_local(const Touch& touch) {
  if (!is_news(kinds::doubtful_uninitialised_read, touch.pc)) return;
  log_finding({&kinds::doubtful_uninitialised_read,
               format("The value that %s stores to %s seems to come from a local variable that was "
                      "never set. Give each variable a value where it is declared, as in "
                      "`float sum = 0;`.",
                      who().c_str(), touch.describe().c_str()),
               {touch.pc}});
}

// Finer cells suggest a struct with small members, and so with padding.
void check_whole_vector(const Touch& touch) {
  if ((touch.bytes != 8 && touch.bytes != 16) || touch.region.shadow.grain < sizeof(poison)) return;
  for (size_t at = 0; at < touch.bytes; at += sizeof(poison)) {
    if (std::memcmp(touch.data() + at, &poison, sizeof(poison)) != 0) continue;
    if (!is_news(kinds::doubtful_uninitialised_read, touch.pc)) return;
    return report(kinds::doubtful_uninitialised_read,
                  format("%s reads %s, of which only a part has been written. Unless the rest is a "
                         "struct's padding, compute-sanitizer calls this an error on a GPU.",
                         who().c_str(), touch.describe().c_str()));
  }
}

}  // namespace

void check_initialised(const Touch& touch, const Cell* cells, size_t count) {
  const Region& region = touch.region;
  if (region.is_initialised) return;
  const bool shared = region.space == Space::shared;
  // One written part is enough, because structs have padding and vectors overhang.
  for (size_t i = 0; i < count; ++i) {
    if (shared && cells[i].write.time >= clock.block_start) return;
    if (!shared &&
        (cells[i].write.time != 0 || region.host_wrote(touch.offset + i * region.shadow.grain))) {
      return check_whole_vector(touch);
    }
  }
  if (!looks_untouched(touch)) return;
  if (shared) last_shared_read = clock.now;
  if (!is_news(kinds::uninitialised_read, touch.pc)) return;
  reads.push_back({&region,
                   format("%s %s %s, which nothing has written.", who().c_str(), verb(touch.access),
                          touch.describe().c_str()),
                   call_stack(), !shared || is_atomic(touch.access)});
}

void watch_store(const Touch& touch) {
  if (touch.region.space != Space::shared) watched.emplace(touch);
}

void inspect_watched_store() {
  if (!watched) return;
  if (holds_unset_local(*watched)) report_unset_local(*watched);
  if (last_shared_read >= clock.block_start && holds_poison(*watched)) {
    for (Read& read : reads) read.matters = true;
  }
  watched.reset();
}

void report_uninitialised_reads() {
  watched.reset();
  for (const Read& read : reads) {
    if (read.region->last_race >= clock.launch_start) continue;
    const char* advice =
        " Device memory starts with arbitrary contents, not with zeros: store a "
        "value first, or call cudaMemset.";
    if (read.region->space == Space::shared) {
      advice = read.matters ? " Shared memory starts with arbitrary contents in every block: fill "
                              "each cell that is read, then call __syncthreads()."
                            : " Shared memory starts with arbitrary contents, so this is safe only "
                              "if the value is thrown away.";
    }
    log_finding({read.matters ? &kinds::uninitialised_read : &kinds::doubtful_uninitialised_read,
                 read.description + advice, read.calls});
  }
  reads.clear();
}

}  // namespace emulator::checks
