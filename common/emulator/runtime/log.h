// The log that the grader reads: one line of tab-separated fields for each record.
//   finding  KIND  SEVERITY  ADDRESSES  OTHER_ADDRESSES  MESSAGE
//   traffic  BYTES
// Addresses are hexadecimal offsets into the loaded library, innermost call first. In a message,
// {other} stands for the line of the other addresses.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace emulator {

// A return address: it points just past the instruction of interest.
using Pc = uintptr_t;
#define WARPGRADE_CALLER reinterpret_cast<::emulator::Pc>(__builtin_return_address(0))

struct Kind {
  const char* name;
  bool is_error;
};

namespace kinds {
inline constexpr Kind out_of_bounds{"out-of-bounds", true};
inline constexpr Kind race{"race", true};
inline constexpr Kind benign_race{"race", false};
inline constexpr Kind uninitialised_read{"uninitialised-read", true};
inline constexpr Kind doubtful_uninitialised_read{"uninitialised-read", false};
inline constexpr Kind misaligned{"misaligned", true};
inline constexpr Kind divergent_barrier{"divergent-barrier", true};
inline constexpr Kind deadlock{"deadlock", true};
inline constexpr Kind invalid_launch{"invalid-launch", true};
inline constexpr Kind invalid_call{"invalid-call", true};
inline constexpr Kind host_pointer{"host-pointer", true};
inline constexpr Kind device_pointer{"device-pointer", true};
inline constexpr Kind crash{"crash", true};
inline constexpr Kind needs_gpu{"needs-gpu", true};
inline constexpr Kind undefined_result{"undefined-result", false};
inline constexpr Kind uncoalesced{"uncoalesced", false};
inline constexpr Kind bank_conflict{"bank-conflict", false};
}  // namespace kinds

struct Finding {
  const Kind* kind;
  std::string message;
  std::vector<Pc> calls;
  Pc other = 0;
};

// False if this was asked before, or if enough has been said. Callers ask before they compose a
// message, since a faulty line may run millions of times.
bool is_news(const Kind& kind, Pc pc, Pc other = 0);
// Lets findings be logged again, so that each case of a run gets its own.
void forget_findings();

std::vector<Pc> call_stack();
void log_finding(const Finding& finding);
// Logs a finding about the code that is running.
void report(const Kind& kind, std::string message, Pc other = 0);
void log_traffic(uint64_t bytes);
bool is_logging();

__attribute__((format(printf, 1, 2))) std::string format(const char* pattern, ...);

}  // namespace emulator
