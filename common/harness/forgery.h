// Tests a case rather than a submission: forges outputs from the reference, and compares them as
// a student's would be. `warpgrade verify` reads the outcome.
#pragma once

#include "harness/compare.h"

namespace wg {

// One record for each output and each way of forging it. The other outputs are right meanwhile.
std::vector<Record> try_forgeries(const Problem& problem, Tolerance tolerance, Random random);

}  // namespace wg
