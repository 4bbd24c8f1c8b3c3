#include "harness/protocol/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstring>

namespace wg {

void Channel::send(const Record& record) const {
  const std::string line = record.line();
  while (::send(descriptor_, line.data(), line.size(), MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) throw ChannelClosed();
  }
}

void Channel::never_wait_to_send() const {
  fcntl(descriptor_, F_SETFL, O_NONBLOCK);
}

Record Channel::receive(double limit_ms) {
  pollfd waiting{descriptor_, POLLIN, 0};
  int ready = 0;
#if WG_GPU
  // A core that has gone to sleep takes up to 0.3 ms to wake, which the judge's clock would count.
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  while (poll(&waiting, 1, 0) == 0 && std::chrono::steady_clock::now() < until) sched_yield();
#endif
  do {
    ready = poll(&waiting, 1, limit_ms < 0 ? -1 : static_cast<int>(std::ceil(limit_ms)));
  } while (ready < 0 && errno == EINTR);
  if (ready == 0) throw ChannelTimeout();
  const ssize_t bytes = recv(descriptor_, packet_.data(), packet_.size(), MSG_DONTWAIT);
  if (bytes <= 0) throw ChannelClosed();
  return Record::parse(std::string(packet_.data(), bytes));
}

std::array<int, 2> Channel::receive_descriptors() const {
  std::array<int, 2> descriptors{};
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptors)];
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  const bool has_arrived = TEMP_FAILURE_RETRY(recvmsg(descriptor_, &message, MSG_CMSG_CLOEXEC)) > 0;
  const cmsghdr* const header = has_arrived ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header == nullptr || header->cmsg_len != CMSG_LEN(sizeof descriptors)) throw ChannelClosed();
  std::memcpy(descriptors.data(), CMSG_DATA(header), sizeof descriptors);
  return descriptors;
}

}  // namespace wg
