// Hopper's product for a warpgroup, which is four warps: 64 rows of up to 256 sums grow by 16
// values of k.
//
// The tensor cores read both operands straight from shared memory, and work while the warps go on.
#pragma once

#include <cstdint>

// A thread's share of the sums. With i from 0 to 31, sums[4 * i] and the next lie side by side in
// columns 8 * i + 2 * (lane % 4) of row 16 * warp + lane / 4. The next two lie 8 rows below them.
using Sums = float[128];

// How wgmma is told about an operand whose rows are 128 bytes, swizzled as TMA leaves them: its
// address, the bytes to the next 64 columns, and the bytes to the next 8 rows, all in units of 16.
__device__ uint64_t describe(const void* first, int next_columns) {
  const unsigned address = __cvta_generic_to_shared(first) % (1 << 18);
  return address / 16 | next_columns / 16 << 16 | uint64_t{8 * 128 / 16} << 32 | uint64_t{1} << 62;
}

// clang-format off
#define SUMS_2(i) "+f"(sums[i]), "+f"(sums[(i) + 1])
#define SUMS_8(i) SUMS_2(i), SUMS_2((i) + 2), SUMS_2((i) + 4), SUMS_2((i) + 6)
#define SUMS_32(i) SUMS_8(i), SUMS_8((i) + 8), SUMS_8((i) + 16), SUMS_8((i) + 24)
#define ALL_SUMS SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96)
#define TEN(tens) "%" tens "0, %" tens "1, %" tens "2, %" tens "3, %" tens "4, " \
                  "%" tens "5, %" tens "6, %" tens "7, %" tens "8, %" tens "9, "
#define THIRTY TEN("") TEN("1") TEN("2")
#define SIXTY THIRTY TEN("3") TEN("4") TEN("5")
#define NINETY SIXTY TEN("6") TEN("7") TEN("8")
// The last 1 says that b is stored row by row.
#define WGMMA(registers)                                                            \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %130, 0;"                      \
               "wgmma.mma_async.sync.aligned.m64n%131k16.f32.f16.f16 {" registers   \
               "}, %128, %129, keep, 1, 1, 0, 1; }"                                 \
               : ALL_SUMS : "l"(a), "l"(b), "r"(int{keep}), "n"(columns))

// Starts sums = a * b, or with `keep` sums += a * b. The instruction names each sum that it uses.
template <int columns>
__device__ void start_product(Sums& sums, uint64_t a, uint64_t b, bool keep) {
  if constexpr (columns == 64) WGMMA(THIRTY "%30, %31");
  if constexpr (columns == 128) WGMMA(SIXTY "%60, %61, %62, %63");
  if constexpr (columns == 160) {
    WGMMA(SIXTY TEN("6") "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79");
  }
  if constexpr (columns == 192) WGMMA(NINETY "%90, %91, %92, %93, %94, %95");
  if constexpr (columns == 224) WGMMA(NINETY TEN("9") TEN("10") "%110, %111");
  if constexpr (columns == 256) {
    WGMMA(NINETY TEN("9") TEN("10") TEN("11") "%120, %121, %122, %123, %124, %125, %126, %127");
  }
}
// clang-format on

__device__ void begin_batch() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ void commit_batch() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all but the latest batch.
__device__ void wait_for_earlier_batches() {
  asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

// Naming the sums stops the compiler from reading them before they are ready.
__device__ void wait_for_sums(Sums& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS::"memory");
}

// The assembler would put off a plain copy of a sum, and then run the next products one at a time.
__device__ float copy_now(float sum) {
  float copy = 0;
  asm volatile("add.f32 %0, %1, 0f00000000;" : "=f"(copy) : "f"(sum));
  return copy;
}
