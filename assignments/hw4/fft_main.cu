// The frozen main of hw4. The grader uses its own copy, so edits here change no grade.
#include "fft.h"
#include "harness/harness.h"

#if WG_RUNNER
// Null if the file leaves it out.
__attribute__((weak)) void planFft(FftShape shape, double2* workspace);

void wg::prepare(const Arguments& args) {
  if (planFft == nullptr) return;
  planFft(args.value<FftShape>("shape"), static_cast<double2*>(args.workspace()));
}

void wg::call(const Arguments& args) {
  const auto shape = args.value<FftShape>("shape");
  const int sign = args.value<int>("sign");
  auto* workspace = static_cast<double2*>(args.workspace());
  if (args.text("entry") == "in-place") {
    fftInPlace(args.buffer<double2>("data"), shape, sign, workspace);
  } else {
    fftOutOfPlace(args.buffer<double2>("in"), args.buffer<double2>("out"), shape, sign, workspace);
  }
}
#endif

#if WG_JUDGE
#include "fft_reference.h"

constexpr int most_bits = 26;

// The logarithm of a power of two that is written as "4096" or as "2^12".
static int bits_of(const std::string& text) {
  for (int bits = 0; bits <= most_bits; ++bits) {
    if (text == std::to_string(1 << bits) || text == "2^" + std::to_string(bits)) return bits;
  }
  throw wg::BadField("'" + text + "' is not a power of two up to 2^26");
}

// `shape` is like 64, 64x32 or 64x32x16, with nx first. `points` sets the batch that fills it.
static FftShape shape_of(const wg::Problem& p) {
  std::vector<int> bits;
  for (const std::string& side : wg::split(p.text("shape"), 'x')) bits.push_back(bits_of(side));
  if (bits.size() > 3) throw wg::BadField("a shape has at most three sides, as in 64x32x16");
  bits.resize(3);
  const int size_bits = bits[0] + bits[1] + bits[2];
  if (size_bits < 1 || size_bits > most_bits) throw wg::BadField("a shape has 2 to 2^26 points");
  int batch = static_cast<int>(p.integer("batch", 1, 1 << (most_bits - size_bits)));
  if (p.text("points") != "any") batch = 1 << std::max(0, bits_of(p.text("points")) - size_bits);
  return {1 << bits[0], 1 << bits[1], 1 << bits[2], batch};
}

enum Input { noise, impulse, ramp, triangle };

static void draw(wg::Problem& p, double2* data, FftShape shape, int input) {
  const wg::Random random = p.random();
  const size_t size = shape.points() / shape.batch;
  p.for_each(shape.points(), [=] WG_BOTH(size_t i) {
    const size_t j = i & (size - 1);
    if (input == noise) {
      data[i] = {2 * random.uniform(2 * i) - 1, 2 * random.uniform(2 * i + 1) - 1};
    } else if (input == impulse) {
      // At an odd index, so that the answer needs the finest twiddles.
      data[i] = {j == (random.below(i - j, size) | 1) ? 1.0 : 0.0, 0};
    } else if (input == ramp) {
      data[i] = {static_cast<double>(j) / static_cast<double>(size), 0};
    } else {
      const double x = static_cast<double>(j % shape.nx) / shape.nx - 0.5;
      const double y = static_cast<double>(j - j % shape.nx) / static_cast<double>(size) - 0.5;
      data[i] = {y < 0.08 && 1.7 * fabs(x) < y + 0.16 ? 1.0 : 0.0, 0};
    }
  });
}

// The first plane of the input, and of both spectra with frequency 0 moved to the middle.
static void add_pictures(wg::Problem& p, const double2* in, wg::Output<double2> out, FftShape s) {
  const auto spectrum = [s](const double* values) {
    return [s, values](int x, int y) {
      const double* value = values + 2 * ((y ^ s.ny / 2) * s.nx + (x ^ s.nx / 2));
      return std::log10(1 + std::hypot(value[0], value[1]));
    };
  };
  p.pictures = {{"The input", s.nx, s.ny, [=](int x, int y) { return in[y * s.nx + x].x; }},
                {"Your spectrum, log(1 + |X|)", s.nx, s.ny, spectrum(&out.actual->x)},
                {"The right spectrum", s.nx, s.ny, spectrum(out.expected)}};
}

const char* const wg::parameters =
    "shape batch=1 entry=in-place direction=forward input=random points=any";

void wg::pose(Problem& p) {
  const FftShape shape = shape_of(p);
  const bool in_place = p.choice("entry", {"in-place", "out-of-place"}) == 0;
  const int sign = p.choice("direction", {"forward", "inverse"}) == 0 ? -1 : 1;
  Shape axes{shape.batch};
  for (const int side : {shape.nz, shape.ny, shape.nx}) {
    if (side > 1) axes.push_back(side);
  }
  double2* in = in_place ? nullptr : p.input<double2>("in", axes);
  const auto out = in_place ? p.in_out<double2>("data", axes) : p.output<double2>("out", axes);
  if (in_place) in = out.data;
  draw(p, in, shape, p.choice("input", {"random", "impulse", "ramp", "triangle"}));

  if (!p.on_device()) reference::on_host(in, out.expected, shape, sign);
#if WG_GPU
  if (p.on_device()) {
    const cufftHandle plan = reference::plan_for(p, shape);
    reference::on_device(plan, in, reinterpret_cast<double2*>(out.expected), sign);
    p.yardstick = [=] { reference::on_device(plan, in, out.data, sign); };
  }
#endif

  p.pass("shape", shape);
  p.pass("sign", sign);
  p.workspace_bytes = fftWorkspaceCount(shape) * sizeof(double2);
  const double points = shape.points();
  p.work = {5 * points * std::log2(points / shape.batch), 2 * sizeof(double2) * points, points};
  p.label = "shape=" + p.text("shape") + " batch=" + std::to_string(shape.batch) + " " +
            p.text("entry") + " " + p.text("direction");
  add_pictures(p, in, out, shape);
}
#endif
