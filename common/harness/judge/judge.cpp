#include "harness/judge/judge.h"

#include <fstream>
#include <utility>

#include "harness/judge/diagnose.h"
#include "harness/judge/mutation.h"

namespace wg {
namespace {

std::string joined(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
  return text;
}

// Under a checker, outputs start unwritten, so nothing can be known of elements that must stay.
void ignore_untouched(Problem& problem) {
  for (const Buffer& buffer : problem.buffers()) {
    if (buffer.slot.role != Role::output) continue;
    double* const end = buffer.expected + buffer.count * buffer.format.lanes;
    std::replace_if(buffer.expected, end, [](double value) { return value != value; }, any_value);
  }
}

}  // namespace

CaseRequest::CaseRequest(const Record& fields)
    : seed(std::stoull(fields.text("seed"))),
      tolerance{fields.real("nrmse"), fields.real("element")},
      limit_ms(fields.real("limit_ms")),
      fields(fields) {
  // Only these reach the runner. The seed must not.
  for (const std::string& entry : split(fields.text("parameters"), ' ')) {
    const size_t equals = entry.find('=');
    parameters.set(entry.substr(0, equals), entry.substr(equals + 1));
  }
}

Judge::Judge(Channel& grader, Place place) : grader_(grader), exchange_(place), pool_(place) {}

Record Judge::serve(const Record& request) {
  if (request.kind() == "open") return open(request);
  if (request.kind() == "watch") {
    return Record(timer().gpu_is_busy(request.real("ms")) ? "busy" : "ready");
  }
  if (request.kind() == "close") return close();
  if (request.kind() == "calibrate" && !loaded_) return calibrate();
  if (request.kind() == "yardstick" && !loaded_) return time_yardstick(CaseRequest(request));
  if (request.kind() == "dump") return dump(CaseRequest(request));
  if (request.kind() == "mutate") return try_wrong_outputs(CaseRequest(request));
  if (request.kind() == "case") return decide(CaseRequest(request));
  throw BadField("unknown request " + request.kind());
}

CaseTimer& Judge::timer() const {
  if (!timer_) throw std::runtime_error("this judge measures no time");
  return *timer_;
}

Record Judge::open(const Record& request) {
  const auto [runner_socket, shared_memory] = grader_.receive_descriptors();
  const bool is_first_runner = !timer_;
  if (is_first_runner && make_case_timer != nullptr) {
    timer_ = make_case_timer(*this, exchange_, pool_.place());
  }
  if (is_first_runner && pool_.place() == Place::device) {
    // Vendor libraries take a while to start. Let them, while the student's file is compiled.
    if (request.has("parameters")) {
      pose_problem(CaseRequest(request), 0);
      if (problem().yardstick) problem().yardstick();
    }
    finish(Place::device);
  }
  exchange_.open(runner_socket, shared_memory, request.has("ipc"));
  if (exchange_.uses_ipc()) pool_.keep_one_copy();
  const bool is_calibrated = calibration_ && calibration_->uses_ipc == exchange_.uses_ipc();
  return Record("ready").set("calibrated", is_calibrated ? 1 : 0);
}

Record Judge::close() {
  problem_.reset();
  pool_ = Pool(pool_.place());
  exchange_.close();
  loaded_ = false;
  if (calibration_) calibration_->is_inherited = true;
  return Record("ready");
}

Record Judge::calibrate() {
  timer().calibrate(pool_);
  calibration_ = {exchange_.uses_ipc(), {}};
  return Record("ready");
}

Record Judge::time_yardstick(const CaseRequest& request) {
  pose_problem(request, 0);
  const std::string key = request.parameters.line() + encode_slots(problem().slots());
  Calibration& known = calibration_.value();
  if (!known.is_inherited || known.yardstick_ms.count(key) == 0) {
    known.yardstick_ms[key] = timer().calibrate(problem());
  }
  return Record("ready").set("yardstick_ms", known.yardstick_ms.at(key));
}

void Judge::pose_problem(const CaseRequest& request, int repetition) {
  pose(problem_.emplace(request.parameters, request.seed, repetition, pool_));
}

Record Judge::decide(const CaseRequest& request) {
  Record result("result");
  try {
    if (!std::exchange(loaded_, true)) exchange_.load_student_code(request.limit_ms);
    if (request.fields.has("timed")) {
      timer().time(request, result);
      return result;
    }
    Record go("go");
    if (request.fields.has("kernels")) go.set("kernels", request.fields.text("kernels"));
    attempt(request, 0, true, request.limit_ms, result, [&](Problem& problem) {
      if (request.fields.has("unwritten_outputs")) ignore_untouched(problem);
      const CallTimes times = exchange_.call(problem, go, request.limit_ms);
      const bool via_host = times.passed_through_host || problem.has_host_buffers();
      result.set("call_ms", times.runner_ms).set("via_host", via_host ? 1 : 0);
    });
    if (request.fields.has("unwritten_outputs")) result.set("digest", output_digest(problem()));
    if (request.fields.has("pictures") && !problem().on_device()) send_pictures();
  } catch (const RunnerFailed& failed) {
    result.set("status", failed.how).set("message", failed.message);
  }
  return result;
}

bool Judge::attempt(const CaseRequest& request, int repetition, bool is_first, double limit_ms,
                    Record& result, const std::function<void(Problem&)>& call) {
  pose_problem(request, repetition);
  const Work& work = problem().work;
  result.set("flops", work.flops).set("bytes", work.bytes).set("points", work.points);
  exchange_.prepare(problem(), is_first, limit_ms);
  call(problem());
  exchange_.take_return_value(problem());
  const Comparison comparison = compare(problem(), request.tolerance);
  if (is_first || !comparison.passed()) report(comparison, result);
  return comparison.passed();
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

void Judge::send_pictures() {
  for (const Picture& picture : problem().pictures) {
    grader_.send(Record("picture").set("title", picture.title));
    for (int y = 0; y < picture.height; ++y) {
      std::vector<double> row(picture.width);
      for (int x = 0; x < picture.width; ++x) row[x] = picture.value(x, y);
      grader_.send(Record("row").set("values", row));
    }
  }
}

Record Judge::try_wrong_outputs(const CaseRequest& request) {
  pose_problem(request, 0);
  for (const Record& outcome : try_mutations(*problem_, request.tolerance, problem_->random())) {
    grader_.send(outcome);
  }
  return Record("result");
}

// Writes a case's inputs and answers as raw files, for testing references against other libraries.
Record Judge::dump(const CaseRequest& request) {
  pose_problem(request, 0);
  const auto write = [&](const std::string& name, const void* data, size_t bytes) {
    const std::vector<char> on_host = problem_->download(static_cast<const char*>(data), bytes);
    std::ofstream(request.fields.text("folder") + "/" + name, std::ios::binary)
        .write(on_host.data(), static_cast<std::streamsize>(bytes));
  };
  for (const Buffer& buffer : problem_->buffers()) {
    write(buffer.slot.name, buffer.before + guard_bytes, buffer.slot.bytes);
    if (!buffer.has_answer()) continue;
    write(buffer.slot.name + ".expected", buffer.expected,
          buffer.count * buffer.format.lanes * sizeof(double));
  }
  return Record("result").add_missing(*problem_);
}

}  // namespace wg
