// The judge holds no student code. It owns the seed and the answers, and decides each case.
#pragma once

#include <map>
#include <optional>

#include "harness/judge/compare.h"
#include "harness/judge/exchange.h"
#include "harness/judge/timing/case_timer.h"

namespace wg {

// What the grader asks for: the case's parameters, and these fields beside them.
struct CaseRequest {
  explicit CaseRequest(const Record& fields);

  Record parameters;
  uint64_t seed;
  Tolerance tolerance;
  double limit_ms;
  const Record& fields;
};

class Judge {
 public:
  Judge(Channel& grader, Place place);

  // Handles one request. Details are sent as they arise; the record returned closes the answer.
  Record serve(const Record& request);

  // Poses the problem afresh, has `call` give it to the student's code, and says whether the
  // outputs are right. The verdict goes into `result` if `is_first` or if they are not.
  bool attempt(const CaseRequest& request, int repetition, bool is_first, double limit_ms,
               Record& result, const std::function<void(Problem&)>& call);
  // The last one that was posed.
  Problem& problem() { return problem_.value(); }

 private:
  Record open(const Record& request);
  Record close();
  Record calibrate();
  Record time_yardstick(const CaseRequest& request);
  Record decide(const CaseRequest& request);
  Record dump(const CaseRequest& request);
  Record try_wrong_outputs(const CaseRequest& request);

  CaseTimer& timer() const;
  void pose_problem(const CaseRequest& request, int repetition);
  void report(const Comparison& comparison, Record& result) const;
  void send_pictures();

  Channel& grader_;
  Exchange exchange_;
  Pool pool_;
  std::optional<Problem> problem_;
  bool loaded_ = false;
  std::unique_ptr<CaseTimer> timer_;

  struct Calibration {
    bool uses_ipc;
    // By a problem's parameters and slots.
    std::map<std::string, double> yardstick_ms;
    bool is_inherited = false;
  };
  std::optional<Calibration> calibration_;
};

}  // namespace wg
