#include "harness/harness.h"
#include "triple.h"

#if WG_RUNNER
__attribute__((weak)) void plan(int n);

void wg::prepare(const Arguments& args) {
  if (plan != nullptr) plan(1 << args.integer("m"));
}

void wg::call(const Arguments& args) {
  triple(args.buffer<float>("in"), args.buffer<float>("out"), 1 << args.integer("m"));
}
#endif

#if WG_JUDGE
const char* const wg::parameters = "m memory=device";

void wg::pose(Problem& p) {
  const int n = 1 << p.integer("m", 1, 26);
  const auto space = static_cast<Space>(p.choice("memory", {"device", "pageable", "pinned"}));
  auto* in = p.input<float>("in", {n}, space);
  double* expected = p.output<float>("out", {n}, space).expected;
  const Random values = p.random();
  p.for_each(n, [=] WG_BOTH(size_t i) {
    in[i] = values.normal(i);
    expected[i] = 3.0 * in[i];
  });
  p.work = {1.0 * n, 2.0 * sizeof(float) * n};
}
#endif
