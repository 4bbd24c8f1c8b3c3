// The judge holds no student code. It owns the seed and the answers, and decides each case.
#pragma once

#include <optional>

#include "harness/compare.h"
#include "harness/exchange.h"
#if WG_GPU
#include "harness/referee.h"
#endif

namespace wg {

// What the grader asks for: the case's parameters, and these fields beside them.
struct Order {
  explicit Order(const Record& request);

  Record parameters;
  uint64_t seed;
  Tolerance tolerance;
  double limit_ms;
  bool pictures;
  const Record& request;
};

class Judge {
 public:
  Judge(Channel& grader, int runner_socket, int shared_memory, Place place);

  // Handles one request. Details are sent as they arise; the record returned closes the answer.
  Record serve(const Record& request);

 private:
  Record open(const Record& request);
  Record decide(const Order& order);
  Record dump(const Order& order);
  Record forge(const Order& order);

  // Poses the problem afresh, has the student's code solve it, and writes the verdict into
  // `result`. Returns the call's times if it was right.
  std::optional<CallTimes> attempt(const Order& order, int repetition, double limit_ms,
                                   Record& result);
  void pose_problem(const Order& order, int repetition);
  void report(const Comparison& comparison, Record& result) const;
  void send_pictures() const;

  Channel& grader_;
  Exchange exchange_;
  Pool pool_;
  std::optional<Problem> problem_;
  bool loaded_ = false;
#if WG_GPU
  Record time_yardstick(const Order& order);
  void time(const Order& order, Record& result);
  std::optional<Referee> referee_;
#endif
};

}  // namespace wg
