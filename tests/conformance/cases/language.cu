// C++ and the preprocessor around kernels and launches.
#include <memory>

#include "case.h"

namespace language {

template <class T, int width>
__global__ void rotate(T* data) {
  __shared__ T cells[width];
  cells[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = cells[(threadIdx.x + 1) % width];
}
template <int width>
struct Shape {
  static const int threads = width;
};
CASE(templated_kernels) {
  auto* const wide = numbers<double>("wide", 32);
  auto* const narrow = numbers<short>("narrow", 8);
  rotate<double, (64 >> 1)><<<1, Shape<Shape<32>::threads>::threads>>>(wide);
  ::language::rotate<short, 8>
      <<<dim3{1}, 8, 0, 0>>>(narrow);  // NOLINT(modernize-use-nullptr): a habit
  show("wide", wide, 32);
  show("narrow", narrow, 8);
}

__global__ void bump(int* out, int by = 7) {
  *out += by;
}
__global__ void set(int* out, const int* source) {
  *out += source != nullptr ? *source : 100;
}
__global__ void set(float* out, int value) {
  *out = value;
}
template <class T>
__global__ void deduce(T* out, int value) {
  *out *= value;
}
CASE(overloads_defaults_and_deduction) {
  int* const whole = zeros<int>("whole", 1);
  float* const real = zeros<float>("real", 1);
  bump<<<1, 1>>>(whole);
  bump<<<1, 1>>>(whole, {});
  set<<<1, 1>>>(whole, NULL);  // NOLINT(modernize-use-nullptr): a copy of it is an integer
  set<<<1, 1>>>(real, 'a');
  deduce<<<1, 1>>>(whole, Shape<3>::threads);
  show("whole", whole, 1);
  show("real", real, 1);
}

class Owner {
 public:
  Owner() { cudaMalloc(&data_, sizeof(int)), cudaMemset(data_, 0, sizeof(int)); }
  Owner(const Owner&) = delete;
  ~Owner() { cudaFree(data_); }
  operator int*() { return data_; }

 private:
  int* data_ = nullptr;
};
template <class T>
__global__ void add_to(int* out, T value) {
  *out += value;
}
CASE(arguments_are_converted_on_the_host) {
  Owner owner;
  int calls = 0;
  bump<<<1, 1>>>(owner, ++calls);
  add_to<<<1, 1>>>(owner, 20L);
  show("out", static_cast<int*>(owner), 1);
  show("calls", calls);
}

CASE(launch_through_a_pointer) {
  using Kernel = void (*)(int*, int);
  const auto table = std::make_unique<Kernel[]>(2);
  table[0] = bump;
  table[1] = deduce<int>;
  int* const out = zeros<int>("out", 1);
  for (int i = 0; i < 2; ++i) table[i]<<<1, 1>>>(out, 6);
  (*table[0])<<<1, 1>>>(out, 6);
  show("out", out, 1);
}

struct Polynomial {
  float terms[40];
  __host__ __device__ float operator()(float x) const { return terms[0] + x * terms[39]; }
};
template <class Function>
__global__ void __launch_bounds__(64, 2) apply(float* data, Function function) {
  data[threadIdx.x] = function(data[threadIdx.x]);
}
CASE(functors_and_lambdas) {
  float* const data = numbers<float>("data", 64);
  Polynomial polynomial{{3}};
  polynomial.terms[39] = 2;
  const float shift = polynomial(1);
  apply<<<1, 64>>>(data, polynomial);
  apply<<<1, 64>>>(data, [=] __device__(float x) { return x - shift; });
  show("data", data, 64);
}

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ __forceinline__ int twice(int n) {
  return 2 * n;
}
__global__ void call(Table table) {
  int (*const functions[])(int) = {fibonacci, twice};
  ROW(functions[threadIdx.x % 2](threadIdx.x));
}
CASE(recursion_and_function_pointers) {
  tabulate(call, 8);
}

__global__ void speak(int number) {
  if (threadIdx.x == 3) printf("value\tprinted\t0\t%d %s %.2f\n", number, "words", 0.5F);
}
CASE(printf_in_a_kernel) {
  speak<<<1, 8>>>(12);
}

// Students define such names, and the code that the emulator adds must survive them.
#define a 2
#define K 3
#define L 4
#define T float
#define N 32
#define tx threadIdx.x
#define bx blockIdx.x
#define name 5
#define value 6
#define bytes 7
#define line 8
#define launch(kernel, ...) kernel<<<1, N>>>(__VA_ARGS__)
#define TILE(identifier) __shared__ T identifier##_tile[N]
__device__ T bias = name;
__global__ void __launch_bounds__(N) use_macros(T* out) {
  TILE(first);
  extern __shared__ T nothing[];
  first_tile[tx] = a * tx + K * bx + L + value + bytes + line + bias + (nothing == out);
  __syncthreads();
  out[tx] += __shfl_xor_sync(~0U, first_tile[N - 1 - tx], 1);
}
CASE(macros_with_everyday_names) {
  T* const out = zeros<T>("out", N);
  launch(use_macros, out);
  use_macros<<<1,  // A launch over two lines, and "<<<" in a comment.
               N>>>(out);
  show("out <<<1, 1>>> __shared__", out, N);
}

}  // namespace language
