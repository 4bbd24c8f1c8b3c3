#include "harness/judge/exchange.h"

#include <sys/random.h>
#include <unistd.h>

#include <utility>

#include "harness/device/stopwatch.h"

namespace wg {
namespace {

constexpr double start_limit_ms = 120'000;

struct alignas(16) Chunk {
  uint64_t low, high;
};

struct SwapChunks {
  Chunk *one, *other;

  WG_BOTH void operator()(size_t i) const {
    const Chunk kept = one[i];
    one[i] = other[i];
    other[i] = kept;
  }
};

uint64_t secret_key() {
  uint64_t key = 0;
  if (getentropy(&key, sizeof key) != 0) throw std::runtime_error("the system has no randomness");
  return key;
}

}  // namespace

Exchange::Exchange(Place place) : place_(place), secret_(secret_key()) {}

Record Exchange::ask(const Record& request, double limit_ms) {
  try {
    runner_.value().send(request);
    Record reply = runner_.value().receive(limit_ms);
    if (reply.kind() == "done") return last_reply_ = reply;
    constexpr size_t longest_message = 500;
    const std::vector<std::string> ways{"launch", "fault", "harness"};
    throw RunnerFailed{ways[reply.choice("how", ways)],
                       reply.text("message").substr(0, longest_message)};
  } catch (const ChannelClosed&) {
    throw RunnerFailed{"gone", ""};
  } catch (const ChannelTimeout&) {
    throw RunnerFailed{"timeout", ""};
  } catch (const BadField&) {
    throw RunnerFailed{"garbled", ""};
  }
}

void Exchange::open(int runner_socket, int shared_memory, bool try_ipc) {
  descriptors_ = {runner_socket, shared_memory};
  mapping_.emplace(shared_memory);
  // A runner could answer without ever reading.
  runner_.emplace(runner_socket).never_wait_to_send();
  ask(Record("hello"), start_limit_ms);
  if (!try_ipc || place_ != Place::device) return;
  ipc_ = true;
  try {
    Record probe("prepare");
    share_gpu_memory(1, probe.set("wg.slots", ""));
    ask(probe, start_limit_ms);
  } catch (const RunnerFailed&) {
    ipc_ = false;
  } catch (const std::runtime_error&) {
    ipc_ = false;
  }
#if WG_GPU
  cudaGetLastError();
#endif
}

void Exchange::close() {
  pin_.reset();
  mapping_.reset();
  runner_.reset();
  for (const int descriptor : std::exchange(descriptors_, {})) ::close(descriptor);
  arena_.reset();
  outgrown_arena_.reset();
  arena_bytes_ = host_bytes_ = 0;
  ipc_ = false;
}

void Exchange::share_gpu_memory([[maybe_unused]] size_t bytes, [[maybe_unused]] Record& request) {
#if WG_GPU
  if (bytes > arena_bytes_) {
    // A handle exposes whole 2 MB pages, so the arena must not share one with anything else.
    constexpr size_t page = 2 << 20;
    outgrown_arena_ = std::move(arena_);  // the runner still has it open
    arena_bytes_ = (std::max(bytes, least_arena_bytes) + page - 1) / page * page;
    arena_ = allocate_noise(arena_bytes_);  // it may have held an earlier answer
    finish(Place::device);
  }
  cudaIpcMemHandle_t handle;
  check(cudaIpcGetMemHandle(&handle, arena()), "sharing GPU memory");
  request.set_bytes("wg.handle", &handle, sizeof handle);
#endif
}

void Exchange::share_host_memory(size_t bytes) {
  if (bytes <= host_bytes_) return;
  pin_.reset();
  host_ = mapping_.value().reach(bytes);
  host_bytes_ = bytes;
  // Only for speed. Without IPC, whole cases pass through here, which are too large to pin.
  if (ipc_) pin_ = pin(host_, bytes);
}

void Exchange::load_student_code(double limit_ms) {
  ask(Record("load"), limit_ms);
}

void Exchange::prepare(const Problem& problem, bool new_case, double limit_ms) {
  // Posing a problem may keep the GPU busy for so long that the runner falls asleep. It must be
  // this request that wakes it, and not the call, whose window would count the delay.
  finish(place_);
  Record request("prepare");
  request.add_missing(problem).set("wg.slots", encode_slots(problem.slots()));
  if (new_case) request.set("wg.workspace", static_cast<double>(problem.workspace_bytes));
  const size_t bytes = total_span(problem.slots());
  if (ipc_) share_gpu_memory(bytes, request);
  if (!ipc_ || has_host_arrays(problem.slots())) share_host_memory(bytes);
  ask(request, limit_ms);
  outgrown_arena_.reset();
}

void Exchange::send_inputs(const Problem& problem) {
  for (const Buffer& buffer : problem.buffers()) {
    if (goes_through_host(buffer)) continue;
    copy(place_, arena() + buffer.slot.offset, buffer.own, buffer.slot.span());
  }
}

void Exchange::fetch_outputs(Problem& problem) {
  if (!ipc_) return;
  for (Buffer& buffer : problem.buffers()) {
    char* const shared = arena() + buffer.slot.offset;
    if (buffer.slot.role == Role::input) {
      buffer.after = shared;
      continue;
    }
    // The outputs go where the runner cannot reach them, and the old contents take their place.
    if (!goes_through_host(buffer)) {
      for_each(place_, buffer.slot.span() / sizeof(Chunk),
               SwapChunks{reinterpret_cast<Chunk*>(buffer.own), reinterpret_cast<Chunk*>(shared)});
    }
    buffer.before = shared;
    buffer.after = buffer.own;
  }
}

std::vector<HostTransfer> Exchange::host_transfers(Problem& problem) {
  std::vector<HostTransfer> transfers;
  for (Buffer& buffer : problem.buffers()) {
    if (!goes_through_host(buffer)) continue;
    transfers.emplace_back(problem, buffer, host_ + buffer.slot.offset, secret_.fork(transfers_++));
  }
  return transfers;
}

void Exchange::take_return_value(Problem& problem) const {
  for (const Buffer& buffer : problem.buffers()) {
    if (!buffer.slot.is_return_value()) continue;
    std::vector<char> value(buffer.slot.bytes);
    try {
      last_reply_.read_bytes("returned", value.data(), value.size());
    } catch (const BadField&) {
      throw RunnerFailed{"garbled", ""};
    }
    problem.upload(buffer.after + guard_bytes, value);
  }
}

CallTimes Exchange::call(Problem& problem, const Record& go, double limit_ms) {
  std::vector<HostTransfer> transfers = host_transfers(problem);
  for (HostTransfer& transfer : transfers) transfer.send();
  finish(place_);
  if (ipc_ && !transfers.empty()) {
    // The GPU switches to the runner's context now. In the window, some calls would hide the
    // switch.
    ask(bare(copy_request(128, 1)), limit_ms);
  }
  // The inputs are secret before this window opens, and later writes are not seen. So all work
  // that depends on them happens inside it, whichever thread or stream does it.
  const double opened = wall_ms();
  send_inputs(problem);
  finish(place_);
  for (HostTransfer& transfer : transfers) transfer.release();
  const Record reply = ask(go, limit_ms);
  for (HostTransfer& transfer : transfers) transfer.sample();
  fetch_outputs(problem);
  finish(place_);
  const double window_ms = wall_ms() - opened;
  for (HostTransfer& transfer : transfers) transfer.fetch();
  finish(place_);
  try {
    const double claimed = reply.real("ms");
    return {std::isfinite(claimed) && claimed > 0 ? claimed : 0, window_ms, reply.has("via_host")};
  } catch (const BadField&) {
    throw RunnerFailed{"garbled", ""};
  }
}

}  // namespace wg
