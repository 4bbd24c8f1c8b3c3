// Takes one buffer to the runner and back through the host memory that the two processes share.
//
// These copies can take longer than the call, and vary too much to be subtracted from the judge's
// window. So they come before and after it, and only a secret sample of the buffer's words crosses
// inside. Code that starts early reads some wrong inputs, and code that ends late leaves some wrong
// outputs.
#pragma once

#include "harness/api/problem.h"

namespace wg {

class HostTransfer {
 public:
  // `shared` is the buffer's span in the shared memory. The runner must not know `secret`.
  HostTransfer(Problem& problem, Buffer& buffer, char* shared, Random secret);

  // Before the window. Pairs of sampled words change places, so that they look like any others.
  void send();
  // As the window opens. The pairs change back.
  void release();
  // As the window closes. Other words are sampled than those that were swapped.
  void sample();
  // After the window, into `buffer.after`. The sampled words are as they were when it closed.
  void fetch();

 private:
  // A random word from each of up to 256 equal parts of the buffer, counted from its start.
  std::vector<size_t> draw_positions(Random random) const;

  Problem& problem_;
  Buffer& buffer_;
  char* shared_;
  std::vector<size_t> swapped_, sampled_;
  std::vector<uint64_t> sampled_words_;
};

}  // namespace wg
