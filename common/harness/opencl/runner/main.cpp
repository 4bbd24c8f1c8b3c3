// The runner for OpenCL. It holds the device and the clocks. The student's host code runs in a
// child process, whose OpenCL calls are made here.
//
//   runner JUDGE_SOCKET SHARED_MEMORY LIBRARY mirrored|separate
//
// WARPGRADE_OPENCL holds a record's line, with the fields that Device takes and these:
//
//   host           the child's program
//   log            a descriptor for ApiServer's notes
//   claimed_type   see ApiServer
//
// The requests are those of harness/runner/main.cpp, and "stage", which comes before a timed "go".
// It starts the call while the inputs are still secret, and holds its commands back.
#include "harness/opencl/runner/host_process.h"
#include "harness/opencl/runner/yardstick.h"
#include "harness/protocol/mapping.h"

namespace wg {
namespace {

class Runner {
 public:
  Runner(char** argv, const Record& settings)
      : host_(settings.text("host").c_str(), argv[3]),
        mapping_(std::stoi(argv[2])),
        device_(settings.line(), false),
        buffers_(device_, std::string(argv[4]) == "separate"),
        server_(device_, commands_, settings.integer("log"), settings.integer("claimed_type")) {
    host_.order("hello", Record());
    host_.serve(server_);
  }

  Record serve(const Record& request) {
    Record done("done");
    if (request.kind() == "hello") done.set("is_cpu", device_.is_cpu ? 1 : 0);
    if (request.kind() == "load") {
      host_.order("load", Record());
      host_.serve(server_);
    }
    if (request.kind() == "prepare") prepare(request);
    if (request.kind() == "stage" && may_hold_) {
      commands_.hold();
      start_call(request);
      host_.serve(server_, true);
    }
    if (request.kind() == "go") go(request, done);
    return done;
  }

 private:
  void prepare(const Record& request) {
    const std::vector<Slot> slots = decode_slots(request.text("wg.slots"));
    buffers_.arrange(slots, mapping_.reach(total_span(slots)));
    case_ = request;
    case_.set("wg.return_bytes", static_cast<double>(return_bytes(slots)));
    const bool is_new_case = request.has("wg.workspace");
    if (is_new_case) buffers_.renew_workspace(request.integer("wg.workspace"));
    server_.lend(buffers_);
    if (!is_new_case) return;
    may_hold_ = false;
    server_.watch = {};
    host_.order("prepare", case_, buffers_.handles(false), buffers_.workspace().get());
    host_.serve(server_);
    finish(CL_SUCCESS);
  }

  void start_call(const Record& request) {
    server_.watch = {};
    server_.watch.skips_kernels = request.has("kernels");
    for (const CaseBuffers::Entry& entry : buffers_.entries()) {
      const bool is_output = entry.slot.role == Role::output || entry.slot.role == Role::both;
      if (is_output && request.has("kernels") && request.text("kernels") == "forward") {
        server_.watch.forward_to.push_back(entry);
      }
    }
    host_.order("call", case_, buffers_.handles(true), buffers_.workspace().get());
  }

  void go(const Record& request, Record& done) {
    const bool is_copy = request.has("copy_bytes"), is_staged = commands_.is_holding();
    if (request.has("timed") && !yardstick_) yardstick_.emplace(device_);
    if (is_copy) {
      commands_.hold();
      commands_.submit(yardstick_->copy(request.integer("copy_bytes")));
    }
    if (!request.has("bare")) buffers_.upload();

    const cl_int released = commands_.release(
        request.has("timed") ? yardstick_->start_flush(commands_.held_count()) : nullptr);
    if (!is_copy) {
      if (!is_staged) start_call(request);
      host_.serve(server_);
    }
    const cl_int status = released != CL_SUCCESS ? released : clFinish(device_.queue);
    done.set("wall_ms", commands_.host_span_ms());
    if (is_copy) wgcl::check(status, "copying");
    finish(status);
    done.set("ms", commands_.span_ms());

    if (!request.has("bare")) buffers_.download();
    if (is_copy) return;
    // A held command cannot report its failure, so code that relies on one is not staged.
    may_hold_ = !server_.watch.has_failed;
    if (server_.watch.has_downloaded && server_.watch.has_uploaded) done.set("via_host", 1);
    if (host_.outcome().has("returned")) {
      done.set("returned", host_.outcome().text("returned").substr(0, 64));
    }
  }

  // Waits for the student's commands, of which `released` is the status so far.
  void finish(cl_int released) const {
    for (const cl_int status : {released, clFinish(device_.queue), commands_.last_status()}) {
      if (status < 0) throw CallFailed{"fault", "a command failed: " + status_name(status)};
    }
  }

  HostProcess host_;
  Mapping mapping_;
  Device device_;
  CaseBuffers buffers_;
  Commands commands_;
  ApiServer server_;
  std::optional<Yardstick> yardstick_;
  Record case_;
  bool may_hold_ = false;
};

}  // namespace
}  // namespace wg

int main(int argc, char** argv) {
  const char* const settings = std::getenv("WARPGRADE_OPENCL");
  if (argc != 5 || settings == nullptr) return 2;
  // What a driver builds from a submission is kept nowhere but in the scratch folder.
  if (const char* const scratch = std::getenv("TMPDIR")) {
    for (const char* name : {"POCL_CACHE_DIR", "XDG_CACHE_HOME"}) setenv(name, scratch, 1);
  }
  std::optional<wg::Runner> runner;
  wg::serve_judge(static_cast<int>(std::strtol(argv[1], nullptr, 10)),
                  [&](const wg::Record& request) {
                    if (!runner) runner.emplace(argv, wg::Record::parse(settings));
                    return runner->serve(request);
                  });
}
