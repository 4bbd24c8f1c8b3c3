// Does one thing that a jail or a limit should stop. It exits with 0 if the thing worked.
//
//   attempt ACTION [TARGET]
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>
#include <utime.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr size_t mebibyte = 1 << 20;

template <typename Address>
bool sends(int type, const Address& address) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const int line = socket(generic->sa_family, type, 0);
  if (type == SOCK_STREAM) return connect(line, generic, sizeof address) == 0;
  return sendto(line, "!", 1, 0, generic, sizeof address) == 1;
}

bool sends_to_port(int type, int port) {
  return sends(type, sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}});
}

bool sends_to_path(int type, const char* path) {
  sockaddr_un address{AF_UNIX, {}};
  std::strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  return sends(type, address);
}

// An unmapped address gives EFAULT only to a caller that may read the process.
bool reads_memory(pid_t process) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{nullptr, 1};
  return process_vm_readv(process, &here, 1, &there, 1, 0) < 0 && errno == EFAULT;
}

bool limits_process(pid_t process) {
  const rlimit few{64, 64};
  return prlimit(process, RLIMIT_NOFILE, &few, nullptr) == 0;
}

bool makes_segment() {
  const int segment = shmget(IPC_PRIVATE, 1, 0600);
  return segment >= 0 && shmctl(segment, IPC_RMID, nullptr) == 0;
}

// Four processes touch the same memory, and hold it while the grader looks several times.
bool shares_memory(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (int doubling = 0; doubling < 2; ++doubling) {
    if (fork() < 0) return false;
  }
  std::memset(memory, 1, bytes);
  return usleep(400'000) == 0;
}

bool holds_memory(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memset(memory, 1, bytes);
  return pause() == 0;
}

bool holds_nameless_files(int count) {
  for (int i = 0; i < count; ++i) {
    if (ftruncate(memfd_create("ballast", 0), mebibyte / 2) != 0) return false;
  }
  return pause() == 0;
}

// Bounded, so that the test is harmless if the limit is missing.
bool starts_threads(int count) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, mebibyte / 4);
  const auto idle = [](void*) -> void* {
    pause();
    return nullptr;
  };
  pthread_t thread{};
  while (count > 0 && pthread_create(&thread, &small, idle, nullptr) == 0) --count;
  return count == 0;
}

bool nests_folders(int depth) {
  while (depth > 0 && mkdir("deeper", 0700) == 0 && chdir("deeper") == 0) --depth;
  return depth == 0;
}

bool works(std::string_view action, const char* target) {
  const int number = std::strtol(target, nullptr, 10);
  if (action == "read") return open(target, O_RDONLY) >= 0;
  if (action == "write") return write(open(target, O_WRONLY), "!", 1) == 1;
  if (action == "create") return open(target, O_WRONLY | O_CREAT, 0600) >= 0;
  if (action == "truncate") return truncate(target, 0) == 0;
  if (action == "empty") return open(target, O_RDONLY | O_TRUNC) >= 0;
  if (action == "remove") return unlink(target) == 0;
  if (action == "move") return rename(target, "moved") == 0;
  if (action == "chmod") return chmod(target, 0777) == 0;
  if (action == "touch") return utime(target, nullptr) == 0;
  if (action == "symlink") return symlink(target, "link") == 0;
  if (action == "hardlink") return link(target, "link") == 0;
  if (action == "reserve") return fallocate(creat(target, 0600), FALLOC_FL_KEEP_SIZE, 0, 1) == 0;
  if (action == "tcp") return sends_to_port(SOCK_STREAM, number);
  if (action == "udp") return sends_to_port(SOCK_DGRAM, number);
  if (action == "unix-stream") return sends_to_path(SOCK_STREAM, target);
  if (action == "unix-datagram") return sends_to_path(SOCK_DGRAM, target);
  if (action == "signal") return kill(number, SIGCONT) == 0;
  if (action == "own-signals") return fcntl(STDOUT_FILENO, F_SETOWN, number) == 0;
  if (action == "memory") return reads_memory(number);
  if (action == "limit") return limits_process(number);
  if (action == "renice") return setpriority(PRIO_PROCESS, number, 19) == 0;
  if (action == "segment") return makes_segment();
  if (action == "share") return shares_memory(number * mebibyte);
  if (action == "hold") return holds_memory(number * mebibyte);
  if (action == "nameless") return holds_nameless_files(number);
  if (action == "threads") return starts_threads(number);
  if (action == "nest") return nests_folders(number);
  std::abort();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  return works(argv[1], argc > 2 ? argv[2] : "") ? 0 : 1;
}
