// `conformance CASE...` runs the named cases.
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "case.h"

namespace {

std::map<std::string, void (*)()>& cases() {
  static std::map<std::string, void (*)()> all;
  return all;
}

}  // namespace

bool add_case(const char* name, void (*run)()) {
  return cases().emplace(name, run).second;
}

void* allocate([[maybe_unused]] const char* name, size_t bytes) {
  void* device = nullptr;
  cudaMalloc(&device, bytes);
#ifdef WARPGRADE_EMULATOR
  warpgradeNameAllocation(device, name);
#endif
  return device;
}

const void* fetch(const void* device, size_t bytes) {
  static std::vector<char> host;
  host.resize(bytes);
  const cudaError_t error = cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost);
  if (error != cudaSuccess) {
    show_error("fetching values", error);
    std::exit(EXIT_FAILURE);
  }
  return host.data();
}

void show(const char* label, long long value) {
  std::printf("value\t%s\t0\t%lld\n", label, value);
}

void show_error(const char* label, cudaError_t error) {
  std::printf("value\t%s\t0\t%s\n", label, cudaGetErrorName(error));
}

void Table::show(int threads) const {
  const auto* const rows = static_cast<const Row*>(fetch(rows_, max_rows * sizeof(Row)));
  for (const Row* row = rows; row->label[0] != '\0'; ++row) {
    const double tolerance = row->is_real ? tolerance_ : 0;
    std::printf("value\t%s\t%g\t", row->label, tolerance);
    for (int thread = 0; thread < threads; ++thread) {
      double real = 0;
      std::memcpy(&real, &row->values[thread], sizeof(real));
      if (row->is_real) {
        std::printf("%.*g ", tolerance > 1e-9 ? 9 : 17, real == real ? real : __builtin_nan(""));
      } else {
        std::printf("%lld ", row->values[thread]);
      }
    }
    std::printf("\n");
  }
}

void tabulate(void (*kernel)(Table), int threads, double tolerance) {
  const Table table(tolerance);
  kernel<<<1, threads>>>(table);
  table.show(threads);
}

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 1 << 20);
  for (int i = 1; i < argc; ++i) {
    std::printf("case\t%s\n", argv[i]);
    cases().at(argv[i])();
    cudaDeviceSynchronize();
    cudaGetLastError();
  }
}
