#include "harness/api/problem.h"

namespace wg {
namespace {

struct Poison {
  char* data;
  Scalar scalar;

  WG_BOTH void operator()(size_t i) const {
    store_scalar(data, scalar, i, scalar == Scalar::f16 ? poison / 100 : poison);
  }
};

struct DrawBits {
  uint64_t* words;
  WG_BOTH void operator()(size_t i) const { words[i] = Random(1).bits(i); }
};

}  // namespace

Memory allocate_noise(size_t bytes) {
  Memory memory = allocate(Place::device, bytes);
  for_each(Place::device, bytes / sizeof(uint64_t),
           DrawBits{reinterpret_cast<uint64_t*>(memory.get())});
  return memory;
}

char* Pool::take(size_t bytes) {
  if (taken_ < blocks_.size() &&
      (bytes > blocks_[taken_].second || 2 * bytes < blocks_[taken_].second)) {
    // A different case has begun. Free the rest first, or both cases would have to fit at once.
    blocks_.erase(blocks_.begin() + static_cast<ptrdiff_t>(taken_), blocks_.end());
  }
  if (taken_ == blocks_.size()) blocks_.emplace_back(allocate(place_, bytes), bytes);
  return blocks_[taken_++].first.get();
}

Problem::Problem(const Record& parameters, uint64_t seed, int repetition, Pool& pool)
    : Record("prepare"),
      pool_(pool),
      shape_random_(Random(seed).fork(0)),
      data_random_(Random(seed).fork(1 + repetition)) {
  add_missing(parameters).add_missing(default_parameters());
  pool.take_back_all();
}

std::vector<Slot> Problem::slots() const {
  std::vector<Slot> slots;
  slots.reserve(buffers_.size());
  for (const Buffer& buffer : buffers_) slots.push_back(buffer.slot);
  return slots;
}

bool Problem::has_host_buffers() const {
  return std::any_of(buffers_.begin(), buffers_.end(),
                     [](const Buffer& buffer) { return buffer.slot.space != Space::device; });
}

void Problem::shorten(Buffer& buffer, size_t length) {
  if (length > buffer.count) {
    throw std::runtime_error("set_length() would make " + buffer.slot.name + " longer");
  }
  buffer.count = length;
  buffer.shape = {static_cast<long long>(length)};
}

Buffer& Problem::declare(const std::string& name, Role role, Space space, const Shape& shape,
                         size_t element_bytes) {
  size_t count = 1;
  for (const long long length : shape) count *= length;
  const Slot slot{name, role, total_span(slots()), count * element_bytes, space};
  char* const own = pool_.take(slot.span());
  Buffer buffer{slot, shape, count, own, own, keeps_two_copies() ? pool_.take(slot.span()) : own};
  // All of it, so that nothing of an earlier problem leaks through elements that stay undrawn.
  fill(place(), buffer.before, guard_byte, slot.span());
  return buffers_.emplace_back(buffer);
}

void Problem::expect(Buffer& buffer, Format format) {
  const size_t scalars = buffer.count * format.lanes;
  buffer.format = format;
  buffer.expected = temporary<double>(scalars);
  fill(place(), buffer.expected, 0xff, scalars * sizeof(double));  // a NaN, which is `untouched`
  for_each(scalars, Poison{buffer.before + guard_bytes, format.scalar});
}

Record default_parameters() {
  Record defaults;
  for (const std::string& entry : split(parameters, ' ')) {
    const std::vector<std::string> parts = split(entry, '=');
    if (parts.size() == 2) defaults.set(parts[0], parts[1]);
  }
  return defaults;
}

}  // namespace wg
