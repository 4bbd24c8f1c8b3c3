// The frozen main of hw3. The grader uses its own copy, so edits here change no grade.
#include "harness/harness.h"
#include "mdops.h"

// An operand is a window into one of the case's buffers. Two operands may share a buffer.
struct Window {
  char buffer[4];   // "out", "a", "b", or "" for none
  long long start;  // in elements
};

struct Call {
  Op op;
  Layout layout;
  Window out;
  Window a;
  Window b;
};

#if WG_RUNNER
__attribute__((weak)) void md_plan(Op op, const Layout& layout, void* workspace);

static Call current;  // unpacked before the clock starts

void wg::prepare(const Arguments& args) {
  current = args.value<Call>("call");
  if (md_plan != nullptr) md_plan(current.op, current.layout, args.workspace());
}

void wg::call(const Arguments& args) {
  const auto pointer = [&](const Window& window) {
    return window.buffer[0] == 0 ? nullptr : args.buffer<float2>(window.buffer) + window.start;
  };
  md_apply(current.op, current.layout, pointer(current.out), pointer(current.a), pointer(current.b),
           args.workspace());
}
#endif

#if WG_JUDGE
#include "mdops_layouts.h"
#include "mdops_reference.h"
#include "mdops_values.h"

// The moduli in the first plane of `a`, of the answer and of the student's output.
static void add_pictures(wg::Problem& p, const Layout& layout, const Operands& in) {
  constexpr long long largest_side = 96;
  const IndexSpace space(layout, false);
  if (space.rank < 2) return;
  const int width = std::min<long long>(space.lengths[0], largest_side);
  const int height = std::min<long long>(space.lengths[1], largest_side);
  const auto add = [&](const char* title, auto value) {
    p.pictures.push_back({title, width, height, [=](int x, int y) {
                            return abs(value(space.advance(in.start, x + y * space.lengths[0])));
                          }});
  };
  const double* expected = in.out.expected;
  add("|a|, first coil", [=](Position at) { return Operands::read(in.a, at.a); });
  add("|out|, expected",
      [=](Position at) { return Complex(expected[2 * at.out], expected[2 * at.out + 1]); });
  add("|out|, yours", [=](Position at) { return Operands::read(in.out.actual, at.out); });
}

const char* const wg::parameters = "op layout=plain dims=2x5x3 values=gaussian variant=0";

void wg::pose(Problem& p) {
  const auto op = static_cast<Op>(p.choice(
      "op", {"zadd",  "zsub",       "zmul",        "zmulc", "zrmul",  "zdiv",    "zpow",
             "zmax",  "zlessequal", "zgreatequal", "zfmac", "zfmacc", "ztenmul", "ztenmulc",
             "zsqrt", "zexp",       "zexpj",       "zlog",  "zsin",   "zcos",    "zsinh",
             "zcosh", "zconj",      "zabs",        "zarg",  "zreal",  "zimag"}));
  const auto values = static_cast<Values>(p.choice("values", {"gaussian", "ties", "scan"}));
  const Dims dims = parse_dims(p.text("dims"));
  const Arrangement all = arrange(p, op, dims);

  Layout layout{};
  layout.rank = static_cast<int>(dims.size());
  std::copy(dims.begin(), dims.end(), layout.dims);
  const Position start{all.out.locate(layout.out_strides), all.a.locate(layout.a_strides),
                       all.b.locate(layout.b_strides)};
  Call call{op, layout, {"out", start.out}, {"a", start.a}, {"b", start.b}};
  if (is_unary(op)) call.b = {};
  if (all.alias != Alias::none) (all.alias == Alias::a ? call.a : call.b) = call.out;
  p.pass("call", call);

  // Whatever lies outside the output's window must keep its bits.
  const bool adds_to_old = accumulates(op) && !clears_output(op);
  const bool is_read = adds_to_old || all.alias != Alias::none;
  const Output<float2> out =
      is_read ? p.in_out<float2>("out", all.out.shape()) : p.output<float2>("out", all.out.shape());
  if (adds_to_old) draw(p, out.data, all.out.shape(), values, op, false);
  const auto input = [&](const std::string& name, const Storage& storage, bool is_b) {
    if (name.empty()) return static_cast<float2*>(nullptr);
    float2* buffer = name == "out" ? out.data : p.input<float2>(name, storage.shape());
    draw(p, buffer, storage.shape(), values, op, is_b);
    return buffer;
  };
  const Operands operands{out, input(call.a.buffer, all.a, false),
                          input(call.b.buffer, all.b, true), start};
  (accumulates(op) ? expect_sums : expect_elements)(p, op, layout, operands);

  p.workspace_bytes = md_workspace_bytes;
  p.work.bytes = all.out.window_bytes() * (adds_to_old ? 2 : 1) + all.a.window_bytes() +
                 (is_unary(op) ? 0 : all.b.window_bytes());
  add_pictures(p, layout, operands);
}
#endif
