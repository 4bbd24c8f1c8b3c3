#include "harness/exchange.h"

#include "harness/stopwatch.h"

namespace wg {
namespace {

constexpr double start_limit_ms = 120'000;

}  // namespace

Record Exchange::ask(const Record& request, double limit_ms) {
  try {
    runner_.send(request);
    Record reply = runner_.receive(limit_ms);
    if (reply.kind() == "done") return reply;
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

void Exchange::open(bool try_ipc) {
  runner_.never_wait_to_send();  // a runner could answer without ever reading
  ask(Record("hello"), start_limit_ms);
  if (!try_ipc || place_ != Place::device) return;
  ipc_ = true;
  try {
    Record probe("prepare");
    share(1, probe.set("wg.slots", ""));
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

void Exchange::share(size_t bytes, [[maybe_unused]] Record& request) {
  if (!ipc_) {
    shared_ = mapping_.reach(bytes);
    return;
  }
#if WG_GPU
  if (bytes > arena_bytes_) {
    // A handle exposes whole 2 MB pages, so the arena must not share one with anything else.
    constexpr size_t page = 2 << 20;
    outgrown_arena_ = std::move(arena_);  // the runner still has it open
    arena_bytes_ = (bytes + page - 1) / page * page;
    arena_ = allocate(Place::device, arena_bytes_);
    fill(Place::device, arena_.get(), 0, arena_bytes_);  // it may have held an earlier answer
    finish(Place::device);
  }
  shared_ = arena_.get();
  cudaIpcMemHandle_t handle;
  check(cudaIpcGetMemHandle(&handle, shared_), "sharing GPU memory");
  request.set_bytes("wg.handle", &handle, sizeof handle);
#endif
}

void Exchange::load_student_code(double limit_ms) {
  ask(Record("load"), limit_ms);
}

void Exchange::prepare(const Problem& problem, bool new_case, double limit_ms) {
  Record request("prepare");
  request.add_missing(problem).set("wg.slots", encode_slots(problem.slots()));
  if (new_case) request.set("wg.workspace", static_cast<double>(problem.workspace_bytes));
  share(total_span(problem.slots()), request);
  ask(request, limit_ms);
  outgrown_arena_.reset();
}

CallTimes Exchange::call(const Problem& problem, bool flush, double limit_ms) {
  Record go("go");
  if (flush) go.set("flush", 1);
  finish(place_);
  // The inputs are secret before this window opens, and later writes are not seen. So all work
  // that depends on them happens inside it, whichever thread or stream does it.
  const double opened = wall_ms();
  for (const Buffer& buffer : problem.buffers()) {
    copy(place_, shared_ + buffer.slot.offset, buffer.before, buffer.slot.span());
  }
  finish(place_);
  const Record reply = ask(go, limit_ms);
  for (const Buffer& buffer : problem.buffers()) {
    copy(place_, buffer.after, shared_ + buffer.slot.offset, buffer.slot.span());
  }
  finish(place_);
  const double window_ms = wall_ms() - opened;
  try {
    const double claimed = reply.real("ms");
    return {std::isfinite(claimed) && claimed > 0 ? claimed : 0, window_ms};
  } catch (const BadField&) {
    throw RunnerFailed{"garbled", ""};
  }
}

}  // namespace wg
