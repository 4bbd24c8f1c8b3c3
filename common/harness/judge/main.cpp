//   judge GRADER_SOCKET host|device
//
// An "open" request is followed by a runner's socket and the memory to share with it. After
// "close", the judge can serve another runner.
//
// With "host" the judge never touches the GPU, so it costs no CUDA context.
#include <sys/prctl.h>
#include <unistd.h>

#include "harness/judge/judge.h"

namespace wg {
namespace {

[[noreturn]] void serve(char** argv) {
  Channel grader(std::stoi(argv[1]));
  Judge judge(grader, std::string(argv[2]) == "device" ? Place::device : Place::host);
  while (true) {
    const Record request = grader.receive();
    try {
      grader.send(judge.serve(request));
    } catch (const RunnerFailed& failed) {
      const std::string why = failed.message.empty() ? failed.how : failed.message;
      grader.send(Record("fault").set("message", "the runner did not start (" + why + ")"));
    } catch (const std::exception& error) {
      grader.send(Record("fault").set("message", error.what()));
    }
  }
}

}  // namespace
}  // namespace wg

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  prctl(PR_SET_DUMPABLE, 0);  // Even a runner of the same user cannot read this process's memory.
  try {
    wg::serve(argv);
  } catch (const std::exception&) {
    _exit(1);  // the grader has gone
  }
}
