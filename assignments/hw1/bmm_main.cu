// The frozen main of hw1. The grader uses its own copy, so edits here change no grade.
#include "bmm.h"
#include "harness/harness.h"

#if WG_RUNNER
// A file defines launchBmm or the other three. Whatever it leaves out is null here.
__attribute__((weak)) dim3 getDimGrid(int m, int n);
__attribute__((weak)) dim3 getDimBlock(int m, int n);
__attribute__((weak)) __global__ void kernelFunc(float* ad, float* bd, float* cd, int m, int n);
__attribute__((weak)) void launchBmm(const float* ad, const float* bd, float* cd, int m, int n,
                                     void* workspace);

void wg::call(const Arguments& args) {
  const int m = args.integer("m");
  const int n = 1 << m;
  auto* a = args.buffer<float>("A");
  auto* b = args.buffer<float>("B");
  auto* c = args.buffer<float>("C");
  if (launchBmm != nullptr) {
    launchBmm(a, b, c, m, n, args.workspace());
  } else {
    kernelFunc<<<getDimGrid(m, n), getDimBlock(m, n)>>>(a, b, c, m, n);
  }
}
#endif

#if WG_JUDGE
#if WG_GPU
#include <cublas_v2.h>

static cublasHandle_t blas() {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) wg::check(cublasCreate(&handle), "starting cuBLAS");
  return handle;
}

// cuBLAS is column-major, so it is asked for the transpose: C^T = B^T * A^T.
template <class Gemm, class T>
static void multiply(Gemm gemm, const T* a, const T* b, T* c, int n) {
  const T one = 1;
  const T zero = 0;
  wg::check(gemm(blas(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n), "gemm");
}
#endif

enum Inputs { normal, positive, scaled };

// `scaled` multiplies each row of A, or each column of B, by a power of two from 2^-20 to 2^20.
static void draw(wg::Problem& p, float* matrix, size_t n, int inputs, bool scale_rows) {
  const wg::Random values = p.random();
  const wg::Random exponents = p.random();
  p.for_each(n * n, [=] WG_BOTH(size_t i) {
    matrix[i] = inputs == positive ? static_cast<float>(values.uniform(i)) : values.normal(i);
    if (inputs == scaled) {
      const int exponent = static_cast<int>(exponents.below(scale_rows ? i / n : i % n, 41)) - 20;
      matrix[i] = ldexpf(matrix[i], exponent);
    }
  });
}

// The product in double precision.
static void reference(wg::Problem& p, const float* a, const float* b, double* c, size_t n) {
#if WG_GPU
  if (p.on_device()) {
    auto* wide = p.temporary<double>(2 * n * n);
    p.for_each(2 * n * n, [=] WG_BOTH(size_t i) { wide[i] = i < n * n ? a[i] : b[i - n * n]; });
    return multiply(cublasDgemm, wide, wide + n * n, c, n);
  }
#endif
  wg::for_each(p.place(), n, [=] WG_BOTH(size_t row) {
    double* sums = c + row * n;
    for (size_t column = 0; column < n; ++column) sums[column] = 0;
    for (size_t k = 0; k < n; ++k) {
      const double factor = a[row * n + k];
      for (size_t column = 0; column < n; ++column) sums[column] += factor * b[k * n + column];
    }
  });
}

// A sum that lands near zero is judged against the size of its terms, which is about
// |row of A| * |column of B| / sqrt(n).
static void size_of_terms(wg::Problem& p, const float* a, const float* b, float* scale, size_t n) {
  auto* norms = p.temporary<float>(2 * n);
  p.for_each(2 * n, [=] WG_BOTH(size_t i) {
    const float* line = i < n ? a + i * n : b + (i - n);
    const size_t stride = i < n ? 1 : n;
    float sum = 0;
    for (size_t k = 0; k < n; ++k) sum += line[k * stride] * line[k * stride];
    norms[i] = sqrtf(sum);
  });
  p.for_each(n * n,
             [=] WG_BOTH(size_t i) { scale[i] = norms[i / n] * norms[n + i % n] / sqrtf(n); });
}

// For the report: one element from each of 64 x 64 squares of C, and its error.
static void add_pictures(wg::Problem& p, const wg::Output<float>& c, int n) {
  const auto at = [=](int x, int y) { return (y * n + x) * (n / 64); };
  p.pictures.push_back({"Your C", 64, 64, [=](int x, int y) { return c.actual[at(x, y)]; }});
  p.pictures.push_back({"Your C minus the reference", 64, 64,
                        [=](int x, int y) { return c.actual[at(x, y)] - c.expected[at(x, y)]; }});
}

const char* const wg::parameters = "m inputs=normal";

void wg::pose(Problem& p) {
  const int m = p.integer("m", 8, 13);
  const int inputs = p.choice("inputs", {"normal", "positive", "scaled"});
  const int n = 1 << m;
  auto* a = p.input<float>("A", {n, n});
  auto* b = p.input<float>("B", {n, n});
  const Output<float> c = p.output<float>("C", {n, n});
  draw(p, a, n, inputs, true);
  draw(p, b, n, inputs, false);
  reference(p, a, b, c.expected, n);
  size_of_terms(p, a, b, p.scale(c), n);
  add_pictures(p, c, n);

  p.workspace_bytes = 5 * sizeof(float) * n * n;
  p.work = {2.0 * n * n * n, 3.0 * sizeof(float) * n * n};
  p.label = "m=" + std::to_string(m) + " n=" + std::to_string(n);
#if WG_GPU
  p.yardstick = [=] { multiply(cublasSgemm, a, b, c.data, n); };
#endif
}
#endif
