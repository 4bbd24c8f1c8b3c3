// What a conformance case is written with. suite.py describes the comments that go with a case.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <type_traits>

#define CASE(name)                                           \
  void name##_case();                                        \
  const bool name##_is_known = add_case(#name, name##_case); \
  void name##_case()

bool add_case(const char* name, void (*run)());

// Device memory that lasts until the program ends. Findings call it by `name`.
void* allocate(const char* name, size_t bytes);
// Copies device memory to a buffer that the next call reuses. Exits if a kernel has failed.
const void* fetch(const void* device, size_t bytes);

template <class T>
T* unwritten(const char* name, size_t count) {
  return static_cast<T*>(allocate(name, count * sizeof(T)));
}

template <class T>
T* zeros(const char* name, size_t count) {
  T* const device = unwritten<T>(name, count);
  cudaMemset(device, 0, count * sizeof(T));
  return device;
}

// Scattered whole numbers from 1 to 97, whose sums are exact in any order.
template <class T>
T* numbers(const char* name, size_t count) {
  T* const device = unwritten<T>(name, count);
  T* const host = new T[count];
  for (size_t i = 0; i < count; ++i) host[i] = static_cast<T>((i * i + 31 * i + i / 97) % 97 + 1);
  cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice);
  delete[] host;
  return device;
}

// Each of these prints one line of values, which must be the same as a GPU's.
void show(const char* label, long long value);
void show_error(const char* label, cudaError_t error);

template <class T>
void show(const char* label, const T* device, size_t count) {
  const T* const host = static_cast<const T*>(fetch(device, count * sizeof(T)));
  std::printf("value\t%s\t0\t", label);
  for (size_t i = 0; i < count; ++i) std::printf("%.17g ", static_cast<double>(host[i]));
  std::printf("\n");
}

// Lets the threads of one block show the values of many expressions, a row for each.
class Table {
 public:
  static constexpr int max_rows = 128, max_threads = 64;

  // Its floating-point values may differ from a GPU's by `tolerance` times the larger of 1 and
  // their size.
  explicit Table(double tolerance = 0)
      : rows_(zeros<Row>("rows", max_rows)), tolerance_(tolerance) {}
  void show(int threads) const;

  template <class T>
  __device__ void put(const char* label, T value) {
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    Row& row = rows_[next_row_++];
    if constexpr (std::is_floating_point_v<T>) {
      row.values[thread] = __double_as_longlong(value);
    } else {
      row.values[thread] = static_cast<long long>(value);
    }
    if (thread == 0) describe(row, label, std::is_floating_point_v<T>);
  }

 private:
  struct Row {
    long long values[max_threads];
    char label[100];
    bool is_real;
  };

  __device__ static void describe(Row& row, const char* label, bool is_real) {
    for (int i = 0; label[i] != '\0'; ++i) row.label[i] = label[i];
    row.is_real = is_real;
  }

  Row* rows_;
  double tolerance_;
  int next_row_ = 0;
};

// For a kernel with a parameter `Table table`. All its threads must pass through every row.
#define ROW(...) table.put(#__VA_ARGS__, (__VA_ARGS__))

// Runs such a kernel and shows its rows.
void tabulate(void (*kernel)(Table), int threads, double tolerance = 0);
