// Rung 5: as few passes over memory as the chip's size allows.
//
// A pass of rung 4 is already as fast as a copy, so only fewer passes can help:
// - A tile takes stages of several axes, so any array of up to 2^12 points needs one pass.
// - A cluster of blocks pools its shared memory, which raises that to 2^15 points.
// - Up to 2^20 points, the second pass follows so closely on the first that it finds its input in
//   L2, and the data between them never reaches memory.
// - Larger arrays take two passes, on clusters.
//
// One routine does all of this, by following a plan. Name the bits of a point's index 0, 1, 2, ...
// as they stand in the input. A stage of butterflies works on one bit: it takes the top remaining
// bit of an axis's position j, and turns it into the next bit of the frequency k, lowest first. The
// bit keeps its name. Every arrangement of the points, whether in memory or among threads and
// their registers, is then just an order of these bits, and planning is sorting them into lists.
//
// Needs: sm_90
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cuda/atomic>
#include <vector>

#include "fft.h"

namespace {

constexpr int radix_bits = 4;  // a thread holds 16 points, so a round has up to 4 stages
constexpr int radix = 1 << radix_bits;
constexpr int block_bits = 12;  // a block holds up to 2^12 points, and two such blocks fit an SM
constexpr int block_threads = 1 << (block_bits - radix_bits);
// The blocks of a cluster wait for each other, which four to an SM hide better than two.
constexpr int clustered_block_bits = block_bits - 1;
constexpr int most_tile_bits = clustered_block_bits + 4;  // a cluster has up to 16 blocks
constexpr int most_fused_bits = 20;                       // 16 MB, which L2 can keep
constexpr int most_size_bits = 26;
constexpr int most_rounds = 5;
constexpr int run_bits = 2;   // memory is read and written in runs of at least 4 points
constexpr int line_bits = 3;  // 8 points fill a cache line, and all the banks of shared memory
constexpr int point_bytes = sizeof(double2);
// A place in a cluster's shared memory is a byte offset, with the block's rank above it.
constexpr int rank_shift = 24;

// ---- Plans ----

// Turns one number into another by moving its bits: each bit that is set toggles its image.
template <int bits>
struct BitMap {
  int image[bits];

  __host__ __device__ int operator()(int number) const {
    int result = 0;
    for (int bit = 0; bit < bits; ++bit) {
      if ((number & 1 << bit) != 0) result ^= image[bit];
    }
    return result;
  }
};

using ThreadMap = BitMap<most_tile_bits - radix_bits>;

// Register i of a thread belongs at of_thread(thread) ^ of_register(i).
struct Places {
  BitMap<radix_bits> of_register;
  ThreadMap of_thread;
};

// Threads trade points through shared memory, except before the first round. Then stage s pairs
// the registers that differ in bit s. Its twiddle has a factor from the thread and one from the
// register.
struct Round {
  Places write;
  Places read;
  int first_stage;  // a short round skips those before
  // Stages from this one on start a new axis, for which the thread's factor is 1. For the stage
  // just before, it is exp(i pi * angle * k), where k is these bits of the index in the spectrum.
  int new_axis;
  int k_mask;
  double angle;
  ThreadMap spectrum;
  double2 turns[radix];  // the registers' factors, from turns[2^s] on for stage s
};

// An index in the pass's input, in its output and in the finished spectrum.
struct Origin {
  int load;
  int store;
  int spectrum;
};

struct Pass {
  int tile_bits;
  int cluster_bits;
  int outer_bits;                             // an array has 2^outer_bits tiles
  Origin outer[most_size_bits - block_bits];  // what each bit of a tile's number adds
  Places load;
  Places store;
  int rounds;
  int remote_round;  // the one round before which the blocks of a cluster trade with each other
  Round round[most_rounds];
};

struct Plan {
  int passes;
  Pass pass[2];
};

// ---- Planning ----

// A list of distinct bits. As a layout, it names the bits of an address, lowest first.
using Bits = std::vector<int>;

int count(const Bits& bits) {
  return static_cast<int>(bits.size());
}
int position(const Bits& bits, int bit) {
  return static_cast<int>(std::find(bits.begin(), bits.end(), bit) - bits.begin());
}
bool has(const Bits& bits, int bit) {
  return position(bits, bit) < count(bits);
}

// Difference, intersection and union all keep the order of the left side.
Bits operator-(Bits left, const Bits& right) {
  const auto in_right = [&](int bit) { return has(right, bit); };
  left.erase(std::remove_if(left.begin(), left.end(), in_right), left.end());
  return left;
}
Bits operator&(const Bits& left, const Bits& right) {
  return left - (left - right);
}
Bits operator+(Bits left, const Bits& right) {
  for (const int bit : right - left) left.push_back(bit);
  return left;
}

Bits first(const Bits& bits, int most) {
  return {bits.begin(), bits.begin() + std::min(most, count(bits))};
}
Bits last(const Bits& bits, int most) {
  return {bits.end() - std::min(most, count(bits)), bits.end()};
}

struct Layouts {
  Bits input;
  Bits spectrum;                // as the input, with each axis reversed
  std::vector<int> axis_start;  // for each bit of one array, the lowest bit of its axis
};

// Which bits number a thread's registers, a block's threads and a cluster's blocks in one round.
struct Holders {
  Bits registers;
  Bits threads;
  Bits ranks;
};

template <class Image>
Places places_by(const Holders& holders, Image image) {
  Places places{};
  const Bits thread = holders.threads + holders.ranks;
  std::transform(holders.registers.begin(), holders.registers.end(), places.of_register.image,
                 image);
  std::transform(thread.begin(), thread.end(), places.of_thread.image, image);
  return places;
}

Places places_in(const Holders& holders, const Bits& layout) {
  return places_by(holders, [&](int bit) { return 1 << position(layout, bit); });
}

// A stage's twiddle is exp(-i pi * k / 2^done), for the `done` bits of k that its axis has so far.
void plan_twiddles(Round& round, const Holders& holders, const Layouts& layouts) {
  const Places spectrum = places_in(holders, layouts.spectrum);
  round.spectrum = spectrum.of_thread;
  for (int stage = round.first_stage; stage < radix_bits; ++stage) {
    const int bit = holders.registers[stage];
    const int top = position(layouts.spectrum, bit);
    const int k_mask = (1 << top) - (1 << layouts.axis_start[bit]);
    const double angle = -1.0 / (1 << top);
    for (int low = 1; low < 1 << stage; ++low) {
      const long double radians = std::acos(-1.0L) * angle * (spectrum.of_register(low) & k_mask);
      round.turns[(1 << stage) + low] = {static_cast<double>(std::cos(radians)),
                                         static_cast<double>(std::sin(radians))};
    }
    if ((k_mask & ~spectrum.of_register(radix - 1)) != 0) {
      round.new_axis = stage + 1;
      round.k_mask = k_mask;
      round.angle = angle;
    }
  }
}

// Shared memory is laid out in the order of the writers. Eight neighbouring readers may then differ
// only in high bits of the slot, and so each such bit also toggles a bit that picks the bank.
void plan_trade(Round& round, const Holders& writers, const Holders& readers) {
  const Bits slot = writers.threads + writers.registers + writers.ranks - readers.ranks;
  const Bits lanes = first(readers.threads, line_bits);
  const Bits clashing = lanes - first(slot, line_bits);
  const Bits free_banks = first(slot, line_bits) - lanes;
  const auto local = [&](int bit) {
    if (!has(slot, bit)) return 0;
    int index = 1 << position(slot, bit);
    if (has(clashing, bit)) index |= 1 << position(slot, free_banks[position(clashing, bit)]);
    return point_bytes * index;
  };
  round.read = places_by(readers, local);
  round.write = places_by(writers, [&](int bit) {
    const bool crosses = has(readers.ranks - writers.ranks, bit);
    return crosses ? 1 << (rank_shift + position(readers.ranks, bit)) : local(bit);
  });
}

// A tile has the bits of its stages, and is filled up with the lowest ones of the caller's array.
Bits tile_for(const Bits& stages, const Bits& layout) {
  return first(stages + layout, std::max(block_bits, count(stages + first(layout, run_bits))));
}

// Cuts the stages into rounds. For accesses to coalesce, the `lane_bits` lowest bits of an address
// must number threads, so they cannot have their stages in the first round or in the last.
std::vector<Bits> cut_rounds(Bits stages, const Bits& from, const Bits& to, int lane_bits) {
  std::vector<Bits> rounds{first(stages, radix_bits)};
  while (!(rounds[0] & first(from, lane_bits)).empty()) rounds[0].pop_back();
  for (stages = stages - rounds[0]; !stages.empty(); stages = stages - rounds.back()) {
    rounds.push_back(first(stages, radix_bits));
  }
  if (!(rounds.back() & first(to, lane_bits)).empty()) rounds.emplace_back();
  return rounds;
}

// `order` is whichever of the layouts `from` and `to` is the caller's.
Pass plan_pass(const Bits& stages, const Bits& from, const Bits& to, const Bits& order,
               const Layouts& layouts) {
  Pass pass{};
  const Bits tile = tile_for(stages, order);
  pass.tile_bits = count(tile);
  for (const int bit : first(order, count(layouts.axis_start)) - tile) {
    pass.outer[pass.outer_bits++] = {1 << position(from, bit), 1 << position(to, bit),
                                     1 << position(layouts.spectrum, bit)};
  }

  // Whole cache lines are better than short runs, unless they cost a round.
  const std::vector<Bits> by_lines = cut_rounds(stages, from & tile, to & tile, line_bits);
  const std::vector<Bits> by_runs = cut_rounds(stages, from & tile, to & tile, run_bits);
  const std::vector<Bits>& rounds = by_lines.size() > by_runs.size() ? by_runs : by_lines;
  pass.rounds = static_cast<int>(rounds.size());

  // Blocks are first told apart by bits whose stages come late, and after their trade by finished
  // ones. They trade as soon as they can without splitting the output's runs.
  Bits early = rounds[0];
  if (pass.tile_bits > block_bits) {
    pass.cluster_bits = pass.tile_bits - clustered_block_bits;
    pass.remote_round = count(early - first(to, run_bits)) >= pass.cluster_bits ? 1 : 2;
    early = early + rounds[pass.remote_round - 1];
  }
  const Bits first_ranks = last((from & tile) - early, pass.cluster_bits);
  const Bits later_ranks = last(to & early, pass.cluster_bits);

  Holders previous;
  for (int n = 0; n < pass.rounds; ++n) {
    Round& round = pass.round[n];
    round.first_stage = radix_bits - count(rounds[n]);
    const Bits& ranks = n < pass.remote_round ? first_ranks : later_ranks;
    const Bits rest = ((n == pass.rounds - 1 ? to : from) & tile) - rounds[n] - ranks;
    const Bits idle = last(rest, round.first_stage);
    const Holders holders{idle + rounds[n], rest - idle, ranks};
    plan_twiddles(round, holders, layouts);
    if (n == 0) pass.load = places_in(holders, from);
    if (n > 0) plan_trade(round, previous, holders);
    previous = holders;
  }
  pass.store = places_in(previous, to);
  return pass;
}

Plan make_plan(FftShape shape) {
  Layouts layouts;
  Bits stages;
  Bits slowest_axis;
  for (const int side : {shape.nx, shape.ny, shape.nz}) {
    const int start = count(stages);
    Bits axis;
    while (1 << count(axis) < side) axis.insert(axis.begin(), start + count(axis));
    stages = stages + axis;
    layouts.axis_start.resize(stages.size(), start);
    if (side > 1) slowest_axis = axis;
  }
  for (int bit = 0; bit < most_size_bits; ++bit) layouts.input.push_back(bit);
  layouts.spectrum = stages + layouts.input;  // the bits above number the arrays of the batch
  const Bits& input = layouts.input;
  const Bits& spectrum = layouts.spectrum;

  if (count(stages) <= most_tile_bits) {
    // The slowest axis goes first, which keeps x out of the first round.
    return {1, {plan_pass(slowest_axis + stages, input, spectrum, input, layouts)}};
  }
  // Leave the second pass two full rounds, or more if that lets one block do the first pass.
  Bits early = first(stages, count(stages) - 2 * radix_bits);
  while (2 * count(early) > count(stages) + 1 && count(tile_for(early, input)) > block_bits) {
    early.pop_back();
  }
  const Bits late = stages - early;
  // In the workspace, each tile of the second pass lies together. The bits that are in the tiles of
  // both passes come lowest, so that the first pass writes long runs too, and then those that tell
  // its neighbouring tiles apart.
  const Bits late_tile = spectrum & tile_for(late, spectrum);
  const Bits common = late_tile & tile_for(early, input);
  const Bits between = (input & common & late) + common + (input & late) + late_tile + spectrum;
  return {2,
          {plan_pass(early, input, between, input, layouts),
           plan_pass(late, between, spectrum, spectrum, layouts)}};
}

// ---- Butterflies ----

__device__ double2 multiply(double2 a, double2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

// Six fused operations instead of eight: even + w * odd is 2 * even - (even - w * odd).
__device__ void butterfly(double2& even, double2& odd, double2 w) {
  odd = {fma(odd.y, w.y, fma(-odd.x, w.x, even.x)), fma(-odd.y, w.x, fma(-odd.x, w.y, even.y))};
  even = {fma(2.0, even.x, -odd.x), fma(2.0, even.y, -odd.y)};
}

// The thread's factor of each stage's twiddle. Along an axis, it is the square of the next one.
__device__ void find_twiddles(double2 (&w)[radix_bits], const Round& round, int origin,
                              int thread) {
  double2 next{1, 0};
  if (round.new_axis > 0) {
    sincospi(((origin ^ round.spectrum(thread)) & round.k_mask) * round.angle, &next.y, &next.x);
  }
#pragma unroll
  for (int stage = radix_bits - 1; stage >= 0; --stage) {
    w[stage] = stage < round.new_axis ? next : double2{1, 0};
    if (stage < round.new_axis) next = multiply(next, next);
  }
}

__device__ void butterflies(double2 (&held)[radix], const Round& round,
                            const double2 (&w)[radix_bits]) {
#pragma unroll
  for (int stage = 0; stage < radix_bits; ++stage) {
    if (stage < round.first_stage) continue;
    const int half = 1 << stage;
#pragma unroll
    for (int low = 0; low < half; ++low) {
      const double2 twiddle = low == 0 ? w[stage] : multiply(w[stage], round.turns[half + low]);
#pragma unroll
      for (int i = low; i < radix; i += 2 * half) butterfly(held[i], held[i + half], twiddle);
    }
  }
}

// ---- Trading within a cluster ----

// Blocks push points into each other's shared memory. Each counts the bytes that it receives on a
// barrier of its own, which is cheaper than a fence and a wait for the whole cluster.
class Mailbox {
 public:
  __device__ Mailbox(const char* memory, int bytes)
      : start_(__cvta_generic_to_shared(memory)), barrier_(start_ + bytes), bytes_(bytes) {}

  // Tells the cluster, without waiting, that this thread has finished with shared memory.
  __device__ void open(bool after_reads) const {
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier_) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncwarp();
    // __syncthreads() would not do: another block's stores can overtake reads that are still
    // queued.
#if CUDART_VERSION >= 12080
    if (after_reads) asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
#else
    if (after_reads) asm volatile("fence.acq_rel.cluster;" ::: "memory");
#endif
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
  }

  __device__ void wait_until_all_open() const {
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier_), "r"(bytes_)
                   : "memory");
    }
  }

  __device__ void send(int place, double2 point) const {
    const int rank = place >> rank_shift;
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f64 [%0], {%1, %2}, [%3];" ::
            "r"(in_block(rank, start_ + (place & ((1 << rank_shift) - 1)))),
        "d"(point.x), "d"(point.y), "r"(in_block(rank, barrier_))
        : "memory");
  }

  __device__ void wait_until_full() const {
    asm volatile(
        "{ .reg .pred full; again:"
        "mbarrier.try_wait.parity.acquire.cluster.shared.b64 full, [%0], 0;"
        "@!full bra again; }" ::"r"(barrier_)
        : "memory");
  }

 private:
  static __device__ unsigned in_block(int rank, unsigned address) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
  }

  unsigned start_;
  unsigned barrier_;
  int bytes_;
};

// ---- Passes ----

struct Job {
  const double2* in;
  double2* out;
  int points;
  double flip;  // -1 for the inverse, which is the forward transform between two conjugations
};

__host__ __device__ Origin origin_of(const Pass& pass, int tile) {
  const int array = tile >> pass.outer_bits << (pass.outer_bits + pass.tile_bits);
  Origin origin{array, array, 0};
  for (int bit = 0; bit < pass.outer_bits; ++bit) {
    const int set = -(tile >> bit & 1);
    origin.load |= set & pass.outer[bit].load;
    origin.store |= set & pass.outer[bit].store;
    origin.spectrum |= set & pass.outer[bit].spectrum;
  }
  return origin;
}

// Asks L2 for a tile that a later block will load, so that memory stays busy while this one
// computes. Four neighbouring threads share each run, so each asks for a quarter of the registers.
__device__ void prefetch(const Pass& pass, const Job& job, int tile, int thread) {
  const int first = origin_of(pass, tile).load ^ pass.load.of_thread(thread);
#pragma unroll
  for (int i = 0; i < radix; i += 1 << run_bits) {
    const int index = first ^ pass.load.of_register(i + (thread & ((1 << run_bits) - 1)));
    if (index < job.points) asm volatile("prefetch.global.L2 [%0];" ::"l"(job.in + index));
  }
}

// Tells L2 that it need not write a tile of the workspace back to memory.
__device__ void discard(const double2* tile) {
#pragma unroll
  for (int i = 0; i < 1 << block_bits; i += block_threads << line_bits) {
    asm volatile("discard.global.L2 [%0], 128;" ::"l"(tile + i + (threadIdx.x << line_bits))
                 : "memory");
  }
}

// A fused pass marks the caller's arrays as the first thing to evict, to keep L2 for the workspace.
enum class Kind { block, cluster, fused_first, fused_second };

template <Kind kind>
__device__ __forceinline__ void transform_tile(const Pass& pass, const Job& job, int tile) {
  extern __shared__ __align__(128) char memory[];
  const auto slot = [](int place) -> double2& {
    return *reinterpret_cast<double2*>(memory + place);
  };
  const Mailbox mailbox(memory, point_bytes << (pass.tile_bits - pass.cluster_bits));
  const auto is_remote = [&](int n) {
    return kind == Kind::cluster && n <= 2 && n == pass.remote_round;
  };
  const int rank = kind == Kind::cluster ? blockIdx.x & ((1 << pass.cluster_bits) - 1) : 0;
  const int thread = rank * blockDim.x + threadIdx.x % block_threads;

  const Origin origin = origin_of(pass, tile);
  const int from = origin.load ^ pass.load.of_thread(thread);
  double2 held[radix];
#pragma unroll
  for (int i = 0; i < radix; ++i) {
    // Only a tile of several small arrays can reach past the end of the batch.
    const int index = from ^ pass.load.of_register(i);
    const double2* point = job.in + (kind == Kind::block ? min(index, job.points - 1) : index);
    held[i] = kind == Kind::fused_first    ? __ldcs(point)
              : kind == Kind::fused_second ? __ldcg(point)
                                           : *point;
  }
  if (kind == Kind::block || kind == Kind::cluster) {
    constexpr int prefetch_points = 1 << 18;  // 4 MB
    prefetch(pass, job, tile + (prefetch_points >> pass.tile_bits), thread);
  }
  if (is_remote(1)) mailbox.open(false);
  double2 w[radix_bits];
  find_twiddles(w, pass.round[0], origin.spectrum, thread);
#pragma unroll
  for (int i = 0; i < radix; ++i) held[i].y *= job.flip;

  // Unrolled, so that the plan's fields have fixed addresses and serve directly as operands.
#pragma unroll
  for (int n = 1; n <= most_rounds; ++n) {
    butterflies(held, pass.round[n - 1], w);
    if (n == pass.rounds || n == most_rounds) break;
    const Round& round = pass.round[n];
    const int write = round.write.of_thread(thread);
    if (is_remote(n)) {
      mailbox.wait_until_all_open();
#pragma unroll
      for (int i = 0; i < radix; ++i) mailbox.send(write ^ round.write.of_register(i), held[i]);
    } else {
      if (n > 1) __syncthreads();
#pragma unroll
      for (int i = 0; i < radix; ++i) slot(write ^ round.write.of_register(i)) = held[i];
    }
    // While the points are on their way.
    find_twiddles(w, round, origin.spectrum, thread);
    const int read = round.read.of_thread(thread);
    is_remote(n) ? mailbox.wait_until_full() : __syncthreads();
#pragma unroll
    for (int i = 0; i < radix; ++i) held[i] = slot(read ^ round.read.of_register(i));
    if (is_remote(n + 1)) mailbox.open(true);
    // After the first barrier, every thread has its points.
    if (n == 1 && kind == Kind::fused_second) discard(job.in + origin.load);
  }

  const int to = origin.store ^ pass.store.of_thread(thread);
#pragma unroll
  for (int i = 0; i < radix; ++i) {
    const int index = to ^ pass.store.of_register(i);
    const double2 point{held[i].x, held[i].y * job.flip};
    if (kind == Kind::fused_second) {
      __stcs(job.out + index, point);
    } else if (kind != Kind::block || index < job.points) {
      job.out[index] = point;
    }
  }
}

__constant__ Plan device_plan;

template <Kind kind, int number>
__global__ void __launch_bounds__(block_threads, 2) one_pass(Job job) {
  const Pass& pass = device_plan.pass[number];
  transform_tile<kind>(pass, job, blockIdx.x >> pass.cluster_bits);
}

// Even blocks do tiles of the first pass, and odd blocks tiles of the second, `lag` tiles behind.
// finished[b] counts the first pass's tiles of array b. A block waits only for blocks with lower
// numbers, which start before it; CUB's single-pass scan relies on the same.
__global__ void __launch_bounds__(block_threads, 2)
    fused_passes(Job early, Job late, int lag, int* finished) {
  const bool is_early = blockIdx.x % 2 == 0;
  const int tile = static_cast<int>(blockIdx.x / 2) - (is_early ? 0 : lag);
  if (tile < 0 || tile >= early.points >> block_bits) return;
  const int outer_bits = device_plan.pass[0].outer_bits;
  const cuda::atomic_ref<int, cuda::thread_scope_device> tiles(finished[tile >> outer_bits]);
  if (is_early) {
    transform_tile<Kind::fused_first>(device_plan.pass[0], early, tile);
    __syncthreads();
    if (threadIdx.x == 0) tiles.fetch_add(1, cuda::memory_order_release);
  } else {
    while (threadIdx.x == 0 && tiles.load(cuda::memory_order_acquire) < 1 << outer_bits) {
    }
    __syncthreads();
    transform_tile<Kind::fused_second>(device_plan.pass[1], late, tile);
  }
}

// ---- The host ----

Plan plan;

// By the pass's number, and by whether it needs clusters.
void (*const kernels[2][2])(Job) = {{one_pass<Kind::block, 0>, one_pass<Kind::cluster, 0>},
                                    {one_pass<Kind::block, 1>, one_pass<Kind::cluster, 1>}};

// A block's points, and its mailbox's barrier.
constexpr int shared_bytes(int bits) {
  return (point_bytes << bits) + sizeof(uint64_t);
}

void launch(int number, const Job& job) {
  const Pass& pass = plan.pass[number];
  const int bits = pass.tile_bits - pass.cluster_bits;
  const unsigned tiles = ((job.points - 1) >> pass.tile_bits) + 1;
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {1U << pass.cluster_bits, 1, 1};
  cudaLaunchConfig_t config{};
  config.gridDim = tiles << pass.cluster_bits;
  config.blockDim = 1 << (bits - radix_bits);
  config.dynamicSmemBytes = shared_bytes(bits);
  config.attrs = &cluster;
  config.numAttrs = pass.cluster_bits > 0 ? 1 : 0;
  cudaLaunchKernelEx(&config, kernels[number][config.numAttrs], job);
}

}  // namespace

void planFft(FftShape shape, double2* /*workspace*/) {
  plan = make_plan(shape);
  cudaMemcpyToSymbol(device_plan, &plan, sizeof plan);
  constexpr auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  for (const auto& [on_blocks, on_clusters] : kernels) {
    cudaFuncSetAttribute(on_blocks, limit, shared_bytes(block_bits));
    cudaFuncSetAttribute(on_clusters, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  }
  cudaFuncSetAttribute(fused_passes, limit, shared_bytes(block_bits));
}

void fftOutOfPlace(const double2* in, double2* out, FftShape shape, int sign, double2* workspace) {
  const int points = shape.points();
  const double flip = -sign;
  if (plan.passes == 1) return launch(0, {in, out, points, flip});

  const Job early{in, workspace, points, flip};
  const Job late{workspace, out, points, flip};
  if (points / shape.batch > 1 << most_fused_bits) {
    launch(0, early);
    launch(1, late);
    return;
  }
  // Behind by an array, and by about as many tiles of the first pass as an H100 runs at once.
  const int lag = (1 << plan.pass[0].outer_bits) + 120;
  int* const finished = reinterpret_cast<int*>(workspace + points);
  cudaMemsetAsync(finished, 0, shape.batch * sizeof(int));
  fused_passes<<<2 * ((points >> block_bits) + lag), block_threads, shared_bytes(block_bits)>>>(
      early, late, lag, finished);
}

void fftInPlace(double2* data, FftShape shape, int sign, double2* workspace) {
  fftOutOfPlace(data, data, shape, sign, workspace);
}
