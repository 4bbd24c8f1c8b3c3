#include "harness/judge.h"

#include <fstream>

#include "harness/diagnose.h"
#include "harness/forgery.h"

namespace wg {
namespace {

std::string joined(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
  return text;
}

}  // namespace

Order::Order(const Record& request)
    : seed(std::stoull(request.text("seed"))),
      tolerance{request.real("nrmse"), request.real("element")},
      limit_ms(request.real("limit_ms")),
      pictures(request.has("pictures")),
      request(request) {
  // Only these reach the runner. The seed must not.
  for (const std::string& entry : split(request.text("parameters"), ' ')) {
    const size_t equals = entry.find('=');
    parameters.set(entry.substr(0, equals), entry.substr(equals + 1));
  }
}

Judge::Judge(Channel& grader, int runner_socket, int shared_memory, Place place)
    : grader_(grader), exchange_(runner_socket, shared_memory, place), pool_(place) {}

Record Judge::serve(const Record& request) {
  if (request.kind() == "open") return open(request);
#if WG_GPU
  if (request.kind() == "calibrate" && !loaded_) {
    const bool busy = referee_.value().gpu_is_busy();
    if (!busy) referee_->calibrate(exchange_, pool_);
    return Record(busy ? "busy" : "ready");
  }
  if (request.kind() == "yardstick" && !loaded_) return time_yardstick(Order(request));
#endif
  if (request.kind() == "dump") return dump(Order(request));
  if (request.kind() == "forge") return forge(Order(request));
  if (request.kind() == "case") return decide(Order(request));
  throw BadField("unknown request " + request.kind());
}

Record Judge::open([[maybe_unused]] const Record& request) {
#if WG_GPU
  if (pool_.place() == Place::device) {
    referee_.emplace();
    // Vendor libraries take a while to start. Let them, while the student's file is compiled.
    if (request.has("parameters")) pose_problem(Order(request), 0);
    finish(Place::device);
  }
#endif
  exchange_.open(request.has("ipc"));
  return Record("ready").set("ipc", exchange_.uses_ipc() ? 1 : 0);
}

void Judge::pose_problem(const Order& order, int repetition) {
  pose(problem_.emplace(order.parameters, order.seed, repetition, pool_));
}

Record Judge::decide(const Order& order) {
  Record result("result");
  try {
    if (!loaded_) {
      loaded_ = true;
      exchange_.load_student_code(order.limit_ms);
    }
#if WG_GPU
    if (order.request.has("timed")) {
      time(order, result);
      return result;
    }
#endif
    if (const auto times = attempt(order, 0, order.limit_ms, result)) {
      result.set("call_ms", times->runner_ms);
    }
  } catch (const RunnerFailed& failed) {
    result.set("status", failed.how).set("message", failed.message);
  }
  return result;
}

std::optional<CallTimes> Judge::attempt(const Order& order, int repetition, double limit_ms,
                                        Record& result) {
  pose_problem(order, repetition);
  const Work& work = problem_->work;
  result.set("flops", work.flops).set("bytes", work.bytes).set("points", work.points);
  exchange_.prepare(*problem_, repetition == 0, limit_ms);
  const CallTimes times = exchange_.call(*problem_, order.request.has("timed"), limit_ms);
  const Comparison comparison = compare(*problem_, order.tolerance);
  if (repetition == 0 || !comparison.passed()) report(comparison, result);
  if (order.pictures && !problem_->on_device()) send_pictures();
  return comparison.passed() ? std::optional(times) : std::nullopt;
}

void Judge::report(const Comparison& comparison, Record& result) const {
  result.set("status", comparison.passed() ? "pass" : "wrong")
      .set("mse", comparison.mse)
      .set("nrmse", comparison.nrmse)
      .set("norm_used", comparison.norm_used)
      .set("worst", comparison.worst)
      .set("overrun", joined(comparison.overrun))
      .set("modified", joined(comparison.modified));
  for (const WrongOutput& wrong : comparison.wrong) grader_.send(diagnose(wrong, pool_.place()));
}

void Judge::send_pictures() const {
  for (const Picture& picture : problem_->pictures) {
    grader_.send(Record("picture").set("title", picture.title));
    for (int y = 0; y < picture.height; ++y) {
      std::vector<double> row(picture.width);
      for (int x = 0; x < picture.width; ++x) row[x] = picture.value(x, y);
      grader_.send(Record("row").set("values", row));
    }
  }
}

Record Judge::forge(const Order& order) {
  pose_problem(order, 0);
  for (const Record& outcome : try_forgeries(*problem_, order.tolerance, problem_->random())) {
    grader_.send(outcome);
  }
  return Record("result");
}

// Writes a case's inputs and answers as raw files, for testing references against other libraries.
Record Judge::dump(const Order& order) {
  pose_problem(order, 0);
  const auto write = [&](const std::string& name, const void* data, size_t bytes) {
    const std::vector<char> on_host = problem_->download(static_cast<const char*>(data), bytes);
    std::ofstream(order.request.text("folder") + "/" + name, std::ios::binary)
        .write(on_host.data(), static_cast<std::streamsize>(bytes));
  };
  for (const Buffer& buffer : problem_->buffers()) {
    write(buffer.slot.name, buffer.before + guard_bytes, buffer.slot.bytes);
    if (buffer.expected == nullptr) continue;
    write(buffer.slot.name + ".expected", buffer.expected,
          buffer.count * buffer.format.lanes * sizeof(double));
  }
  return Record("result").add_missing(*problem_);
}

}  // namespace wg
