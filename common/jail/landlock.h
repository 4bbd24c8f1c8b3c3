// The Landlock rules of a confined process.
#pragma once

#include <cstdint>

namespace wg {

// Denies every use of files that is not granted.
class Landlock {
 public:
  enum class Grant { read, device, write };

  // Without `scopes_sockets`, the abstract sockets of an outer jail stay in reach.
  explicit Landlock(bool scopes_sockets);

  // Covers a file, or a folder and all below it. A path that does not exist is skipped.
  void grant(const char* path, Grant grant) const;
  void enforce() const;

  // Whether this kernel stops signals to processes outside.
  bool scopes_signals() const { return version_ >= 6; }

 private:
  long version_;
  uint64_t handled_ = 0;
  int ruleset_ = -1;
};

}  // namespace wg
