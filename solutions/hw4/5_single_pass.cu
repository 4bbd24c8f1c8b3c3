// Rung 5: a radix-16 Cooley-Tukey FFT with as few passes over global memory as the chip allows.
//
// A pass of rung 4 is already as fast as a copy, so only fewer passes can help. The method depends
// on the number of points in one array:
// - Up to 2^12, a block does the stages of all axes in one pass, in registers and shared memory.
// - Up to 2^15, a thread block cluster does the same in its distributed shared memory.
// - Up to 2^20, the four-step algorithm takes two passes, which are fused into one persistent,
//   warp-specialised kernel. The second pass finds its input in L2, so the intermediate data seldom
//   reaches memory.
// - Larger arrays take the same two passes as separate kernels, on clusters.
//
// This file has the host code. Read the headers in single_pass/ in this order. The first seven make
// a complete FFT, and the last four add the fusion.
//    1. plan.cuh            passes, tiles, rounds and stages, and the structs that describe them
//    2. index_bits.cuh      data layouts as permutations of the bits of an index
//    3. planner.cuh         how a shape becomes a plan, with swizzles against bank conflicts
//    4. tables.cuh          precomputed addresses and twiddle factors
//    5. butterflies.cuh     the radix-16 rounds in registers
//    6. exchange.cuh        the exchange between rounds, in a block and in a cluster
//    7. pass_kernel.cuh     the kernel for one pass
//    8. l2_partitions.cuh   measuring which partition of L2 is near each SM
//    9. tile_scheduler.cuh  the order in which the tiles of two fused passes run
//   10. task_queue.cuh      compute warps and helper warps
//   11. fused_kernel.cuh    the persistent kernel for both passes
//
// Sources:
// - AMD, "Stockham FFT Algorithm", in Vitis Tutorials: AI Engine Development (XD100), for FFTs that
//   sort their own output.
// - NVIDIA cuda-oxide, "Cluster Programming", for clusters and distributed shared memory:
//   https://nvlabs.github.io/cuda-oxide/advanced/cluster-programming.html
// - NVIDIA CUTLASS, "Efficient GEMM in CUDA" (media/docs/cpp/efficient_gemm.md), for software
//   pipelining, warp specialisation and persistent kernels.
//
// Needs: sm_90
#include <cstddef>
#include <cstdint>

#include "fft.h"
#include "single_pass/fused_kernel.cuh"
#include "single_pass/l2_partitions.cuh"
#include "single_pass/pass_kernel.cuh"
#include "single_pass/planner.cuh"
#include "single_pass/tables.cuh"

namespace {

Plan plan;
Tables* tables;  // the address of device_tables
int sms;

// Chooses the kernel for a pass of the plan.
template <int pass_index>
auto kernel_for() {
  const bool clustered = plan.pass[pass_index].cluster_bits > 0;
  if (plan.keeps_in_l2) {
    return clustered ? one_pass<pass_index, true, true> : one_pass<pass_index, false, true>;
  }
  return clustered ? one_pass<pass_index, true, false> : one_pass<pass_index, false, false>;
}

// The shared memory for a block's 2^bits points, and for the mbarrier of the cluster's exchange.
constexpr int shared_bytes(int bits) {
  return (point_bytes << bits) + sizeof(uint64_t);
}

template <int pass_index>
void launch(const PassArguments& args) {
  const Pass& pass = plan.pass[pass_index];
  const int bits = pass.tile_bits - pass.cluster_bits;
  const unsigned tiles = ((args.points - 1) >> pass.tile_bits) + 1;
  cudaLaunchAttribute attributes[2]{};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = pass_index;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {1U << pass.cluster_bits, 1, 1};
  cudaLaunchConfig_t config{};
  config.gridDim = tiles << pass.cluster_bits;
  config.blockDim = 1 << (bits - radix_bits);
  config.dynamicSmemBytes = shared_bytes(bits);
  config.attrs = attributes;
  config.numAttrs = pass.cluster_bits > 0 ? 2 : 1;
  cudaLaunchKernelEx(&config, kernel_for<pass_index>(), args, tables, pass);
}

}  // namespace

void planFft(FftShape shape, double2* workspace) {
  plan = make_plan(shape);
  cudaMemcpyToSymbol(device_plan, &plan, sizeof plan);
  cudaGetSymbolAddress(reinterpret_cast<void**>(&tables), device_tables);
  for (int pass_index = 0; pass_index < plan.passes; ++pass_index) {
    const Pass& pass = plan.pass[pass_index];
    fill_thread_table<<<1 << (pass.tile_bits - radix_bits), pass.rounds>>>(pass_index);
    if (pass_index == 1) fill_tile_table<<<1 << pass.outer_bits, pass.rounds>>>();
  }
  constexpr auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  for (const auto kernel : {kernel_for<0>(), kernel_for<1>()}) {
    cudaFuncSetAttribute(kernel, limit, shared_bytes(block_bits));
    cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  }
  if (!plan.fused) return;
  int device = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device);
  cudaFuncSetAttribute(fused_passes, limit, sizeof(FusedMemory));
  // This kernel uses no shared memory. Asking for so much keeps two blocks from sharing an SM.
  cudaFuncSetAttribute(find_partitions, limit, sizeof(FusedMemory));
  find_partitions<<<sms, 1, sizeof(FusedMemory)>>>(workspace, shape.points() >> (block_bits + 1));
}

void fftOutOfPlace(const double2* in, double2* out, FftShape shape, int sign, double2* workspace) {
  const int points = shape.points();
  const double imaginary_sign = -sign;
  if (plan.passes == 1) return launch<0>({in, out, points, imaginary_sign});

  const PassArguments first_pass{in, workspace, points, imaginary_sign};
  const PassArguments second_pass{workspace, out, points, imaginary_sign};
  if (!plan.fused) {
    launch<0>(first_pass);
    launch<1>(second_pass);
    return;
  }
  auto* const progress = reinterpret_cast<Progress*>(workspace + points);
  cudaMemsetAsync(progress, 0, offsetof(Progress, finished) + shape.batch * sizeof(int));
  fused_passes<<<sms, fused_threads, sizeof(FusedMemory)>>>(first_pass, second_pass, progress);
}

void fftInPlace(double2* data, FftShape shape, int sign, double2* workspace) {
  fftOutOfPlace(data, data, shape, sign, workspace);
}
