// Records over an inherited SOCK_SEQPACKET socket, one record a packet. Results travel here and
// never on stdout, which belongs to the student.
#pragma once

#include <array>

#include "harness/protocol/record.h"

namespace wg {

struct ChannelClosed : std::runtime_error {
  ChannelClosed() : std::runtime_error("the other process has gone") {}
};

struct ChannelTimeout : std::runtime_error {
  ChannelTimeout() : std::runtime_error("the other process did not answer in time") {}
};

class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor), packet_(1 << 16) {}

  void send(const Record& record) const;
  // From now on, a full line counts as a closed one.
  void never_wait_to_send() const;
  // Waits for ever if `limit_ms` is negative.
  Record receive(double limit_ms = -1);
  // From a packet of their own. The caller must close them.
  std::array<int, 2> receive_descriptors() const;

 private:
  int descriptor_;
  std::vector<char> packet_;
};

}  // namespace wg
