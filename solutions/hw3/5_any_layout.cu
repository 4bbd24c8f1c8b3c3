// Rung 5: a kernel for each operation, and tiles that fit any layout.
//
// Rung 4 is fast on the layouts that it foresees. This one sorts the dimensions first, and then
// needs only three patterns, in each of which a thread starts several loads before it uses one:
//
//   streams  all operands run the same way, so threads simply take the indices in order;
//   tiles    an input is transposed or repeated. A tile's sides are whole groups of dimensions, so
//            sixteen short ones coalesce as well as two long ones, and a repeated input is fetched
//            (and for a unary operation, evaluated) once a tile;
//   sums     a block is a rectangle of outputs by terms, turned so that the loads coalesce.
//
// The operation is a template parameter: zadd does not pay for the registers of zpow. The price is
// compile time, since there are three kernels for each operation.
#include <algorithm>
#include <utility>

#include "mdops.h"

constexpr unsigned block_threads = 256;
constexpr int stream_elements = 4;     // for a thread
constexpr int tile_bits = 11;          // a tile has 2^11 elements,
constexpr int tile_row_bits = 5;       // in 2^5 rows if the layout allows it
constexpr int sum_loads = 4;           // terms that a thread fetches at a time
constexpr unsigned sum_terms = 16;     // terms for a thread, if the sum is long enough
constexpr unsigned sum_blocks = 4096;  // with fewer, long sums are cut into slices
constexpr int tile_elements = (1 << tile_bits) / block_threads;  // for a thread
constexpr unsigned warp_threads = 32;

// ---- Arithmetic

__device__ float2 multiply(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ float2 exponential(float2 z) {
  float sine, cosine;
  sincosf(z.y, &sine, &cosine);
  return {expf(z.x) * cosine, expf(z.x) * sine};
}

__device__ float2 logarithm(float2 z) {
  return {logf(hypotf(z.x, z.y)), atan2f(z.y, z.x)};
}

// The root's larger part comes from a sum that cannot cancel, and the other part from that.
__device__ float2 square_root(float2 z) {
  const float large = sqrtf(0.5F * (hypotf(z.x, z.y) + fabsf(z.x)));
  const float small = large == 0 ? 0 : 0.5F * fabsf(z.y) / large;
  return {z.x >= 0 ? large : small, copysignf(z.x >= 0 ? small : large, z.y)};
}

// sin z = -i sinh(iz) and cos z = cosh(iz), so one piece of code serves all four.
__device__ float2 trigonometric(Op op, float2 z) {
  if (op == Op::zsin || op == Op::zcos) z = {-z.y, z.x};
  float sine, cosine;
  sincosf(z.y, &sine, &cosine);
  const float sinh_x = sinhf(z.x);
  const float cosh_x = coshf(z.x);
  if (op == Op::zcos || op == Op::zcosh) return {cosh_x * cosine, sinh_x * sine};
  if (op == Op::zsinh) return {sinh_x * cosine, cosh_x * sine};
  return {cosh_x * sine, -sinh_x * cosine};
}

// One result, or for the operations that accumulate, one term.
__device__ float2 apply(Op op, float2 a, float2 b) {
  const float2 zero{0, 0};
  const bool a_is_zero = a.x == 0 && a.y == 0;
  const bool b_is_zero = b.x == 0 && b.y == 0;
  // clang-format off
  switch (op) {
    case Op::zadd: return {a.x + b.x, a.y + b.y};
    case Op::zsub: return {a.x - b.x, a.y - b.y};
    case Op::zmul: case Op::zfmac: case Op::ztenmul: return multiply(a, b);
    case Op::zmulc: case Op::zfmacc: case Op::ztenmulc: return multiply(a, {b.x, -b.y});
    case Op::zrmul: return {a.x * b.x, a.y * b.y};
    case Op::zdiv: {
      const float inverse = b_is_zero ? 0 : 1 / (b.x * b.x + b.y * b.y);
      return multiply(a, {b.x * inverse, -b.y * inverse});
    }
    case Op::zpow:
      if (b_is_zero) return {1, 0};
      return a_is_zero ? zero : exponential(multiply(b, logarithm(a)));
    case Op::zmax: return {fmaxf(a.x, b.x), 0};
    case Op::zlessequal: return {a.x <= b.x ? 1.0F : 0.0F, 0};
    case Op::zgreatequal: return {a.x >= b.x ? 1.0F : 0.0F, 0};
    case Op::zsqrt: return square_root(a);
    case Op::zexp: return exponential(a);
    case Op::zexpj: return exponential({-a.y, a.x});
    case Op::zlog: return a_is_zero ? zero : logarithm(a);
    case Op::zsin: case Op::zcos: case Op::zsinh: case Op::zcosh: return trigonometric(op, a);
    case Op::zconj: return {a.x, -a.y};
    case Op::zabs: return {hypotf(a.x, a.y), 0};
    case Op::zarg: return {atan2f(a.y, a.x), 0};
    case Op::zreal: return {a.x, 0};
    case Op::zimag: return {0, a.y};
  }
  // clang-format on
  return zero;
}

__host__ __device__ constexpr bool adds_to_old(Op op) {
  return accumulates(op) && !clears_output(op);
}

template <Op op>
__device__ float2 result(float2 old, float2 a, float2 b) {
  const float2 value = apply(op, a, b);
  return adds_to_old(op) ? float2{old.x + value.x, old.y + value.y} : value;
}

template <Op op>
__device__ float4 result(float4 old, float4 a, float4 b) {
  const float2 first = result<op>(float2{old.x, old.y}, float2{a.x, a.y}, float2{b.x, b.y});
  const float2 second = result<op>(float2{old.z, old.w}, float2{a.z, a.w}, float2{b.z, b.w});
  return {first.x, first.y, second.x, second.y};
}

// ---- Dimensions

unsigned divide_up(unsigned count, unsigned size) {
  return (count + size - 1) / size;
}

// The least exponent with 2^exponent >= count.
int bits_for(unsigned count) {
  int bits = 0;
  while (1U << bits < count) ++bits;
  return bits;
}

// In elements, which the contract keeps below 2^30.
struct Offsets {
  unsigned out, a, b;
};
using Operand = unsigned Offsets::*;

struct Dim {
  unsigned length = 1;
  Offsets stride = {};
  unsigned magic = 0, shift = 0;

  // n / length for n < 2^31, as a product with the reciprocal (2^32 + magic) / 2^(32 + shift).
  __device__ unsigned quotient(unsigned n) const { return (__umulhi(n, magic) + n) >> shift; }

  static Dim of(unsigned length, Offsets stride = {}) {
    const unsigned shift = bits_for(length);
    const unsigned magic = (((1ULL << shift) - length) << 32) / length + 1;
    return {length, stride, magic, shift};
  }
};

// Some dimensions, whose indices are numbered from 0 to count - 1, the first running fastest.
struct Space {
  int rank = 0;
  unsigned count = 1;
  Dim dims[max_rank];

  // A dimension that carries on where the last one ends, in every operand, only lengthens it.
  void append(const Dim& dim) {
    count *= dim.length;
    if (rank > 0) {
      Dim& last = dims[rank - 1];
      const size_t length = last.length;
      if (dim.stride.out == last.stride.out * length && dim.stride.a == last.stride.a * length &&
          dim.stride.b == last.stride.b * length) {
        last = Dim::of(last.length * dim.length, last.stride);
        return;
      }
    }
    dims[rank++] = dim;
  }

  Dim take(int d) {
    const Dim dim = dims[d];
    std::copy(dims + d + 1, dims + rank--, dims + d);
    count /= dim.length;
    return dim;
  }

  // The dimension along which an operand's stride is least but not 0, or failing that the first.
  int fastest(Operand operand) const {
    int best = 0;
    for (int d = 1; d < rank; ++d) {
      if (dims[d].stride.*operand - 1 < dims[best].stride.*operand - 1) best = d;  // 0 wraps round
    }
    return best;
  }

  // The least stride of an operand that is not 0, or 0 if there is none.
  unsigned least_stride(Operand operand) const {
    return rank == 0 ? 0 : dims[fastest(operand)].stride.*operand;
  }

  // The same dimensions in the order of an operand's memory.
  Space sorted(Operand operand) const {
    Space ordered;
    for (Space rest = *this; rest.rank > 0;) ordered.append(rest.take(rest.fastest(operand)));
    return ordered;
  }

  // The offsets of the indices first, first + step, ... One pass over the dimensions serves all.
  template <int n>
  __device__ void locate(unsigned first, unsigned step, Offsets (&at)[n]) const {
    unsigned index[n];
    for (int k = 0; k < n; ++k) {
      index[k] = first + k * step;
      at[k] = {0, 0, 0};
    }
    const auto move = [](Offsets& to, unsigned i, Offsets stride) {
      to = {to.out + i * stride.out, to.a + i * stride.a, to.b + i * stride.b};
    };
    int d = 0;
#pragma unroll 1
    for (; d + 1 < rank; ++d) {
      const Dim dim = dims[d];
      for (int k = 0; k < n; ++k) {
        const unsigned rest = dim.quotient(index[k]);
        move(at[k], index[k] - rest * dim.length, dim.stride);
        index[k] = rest;
      }
    }
    for (int k = 0; k < n; ++k) move(at[k], index[k], dims[d].stride);
  }

  __device__ Offsets locate(unsigned index) const {
    Offsets at[1];
    locate(index, 0, at);
    return at[0];
  }
};

// The layout's dimensions that are longer than 1.
Space space_of(const Layout& layout) {
  const auto elements = [](long long bytes) {
    return static_cast<unsigned>(bytes / sizeof(float2));
  };
  Space space;
  for (int d = 0; d < layout.rank; ++d) {
    const Offsets stride{elements(layout.out_strides[d]), elements(layout.a_strides[d]),
                         elements(layout.b_strides[d])};
    if (layout.dims[d] > 1) space.append(Dim::of(layout.dims[d], stride));
  }
  return space;
}

template <class Item>
struct Pointers {
  Item* out;
  const Item* a;
  const Item* b;
};

// ---- Streams

// An item is one element or, where everything is dense and aligned, two.
template <Op op, class Item>
__global__ void __launch_bounds__(block_threads) stream(Space space, Pointers<Item> data) {
  constexpr int n = stream_elements * sizeof(float2) / sizeof(Item);
  const unsigned first = blockIdx.x * n * block_threads + threadIdx.x;
  Offsets at[n];
  space.locate(first, block_threads, at);
  // All loads come first. The output may be an input, so the compiler cannot move them itself.
  Item a[n] = {}, b[n] = {}, old[n] = {};
#pragma unroll
  for (int k = 0; k < n; ++k) {
    if (first + k * block_threads >= space.count) continue;
    a[k] = data.a[at[k].a];
    if (!is_unary(op)) b[k] = data.b[at[k].b];
    if (adds_to_old(op)) old[k] = data.out[at[k].out];
  }
#pragma unroll
  for (int k = 0; k < n; ++k) {
    const Item value = result<op>(old[k], a[k], b[k]);
    if (first + k * block_threads < space.count) data.out[at[k].out] = value;
  }
}

template <Op op>
void run_stream(const Space& space, Pointers<float2> data) {
  const unsigned blocks = divide_up(space.count, stream_elements * block_threads);
  const Offsets stride = space.dims[0].stride;
  const bool dense =
      space.rank == 1 && stride.out == 1 && stride.a == 1 && (is_unary(op) || stride.b == 1);
  const size_t addresses = reinterpret_cast<size_t>(data.out) | reinterpret_cast<size_t>(data.a) |
                           reinterpret_cast<size_t>(data.b);
  if (dense && space.count % 2 == 0 && addresses % sizeof(float4) == 0) {
    Space pairs;
    pairs.append(Dim::of(space.count / 2, stride));
    const Pointers<float4> wide{reinterpret_cast<float4*>(data.out),
                                reinterpret_cast<const float4*>(data.a),
                                reinterpret_cast<const float4*>(data.b)};
    stream<op, float4><<<blocks, block_threads>>>(pairs, wide);
  } else {
    stream<op, float2><<<blocks, block_threads>>>(space, data);
  }
}

// ---- Tiles

// A rectangle of 2^x_bits by 2^y_bits elements, and the order in which threads go through it.
struct Walk {
  int x_bits, y_bits;
  bool turned;  // y runs fastest, so the elements reach their threads through shared memory

  __device__ uint2 point(unsigned slot) const {
    const int bits = turned ? y_bits : x_bits;
    const unsigned fast = slot & ((1U << bits) - 1);
    return turned ? uint2{slot >> bits, fast} : uint2{fast, slot >> bits};
  }
  // A side of length 1 serves every point along it.
  __device__ unsigned turned_slot(uint2 point) const {
    return (point.x & ((1U << x_bits) - 1)) << y_bits | (point.y & ((1U << y_bits) - 1));
  }
  // A gap after each column, or after 16 elements of short ones, spreads a row over all banks.
  __host__ __device__ unsigned cell(unsigned slot) const {
    return slot + (slot >> (y_bits > 4 ? y_bits : 4));
  }
  __host__ __device__ unsigned slots() const { return 1U << (x_bits + y_bits); }
  __host__ __device__ unsigned cells() const { return turned ? cell(slots()) : 0; }
};

struct Tiling {
  Space x, y;
  Dim tiles_across;
  Walk out, a, b;
};

template <Op op>
__global__ void __launch_bounds__(block_threads) tile(Tiling t, Pointers<float2> data) {
  extern __shared__ float2 shared[];
  float2* a_cells = shared;
  float2* b_cells = a_cells + t.a.cells();
  auto* columns = reinterpret_cast<Offsets*>(b_cells + t.b.cells());
  Offsets* rows = columns + (1U << t.out.x_bits);

  // An element's offset is that of its column plus that of its row, so only those are divided out.
  const unsigned tile_y = t.tiles_across.quotient(blockIdx.x);
  const unsigned first_x = (blockIdx.x - tile_y * t.tiles_across.length) << t.out.x_bits;
  const unsigned first_y = tile_y << t.out.y_bits;
  const unsigned width = min(1U << t.out.x_bits, t.x.count - first_x);
  const unsigned height = min(1U << t.out.y_bits, t.y.count - first_y);
  for (unsigned i = threadIdx.x; i < width; i += block_threads)
    columns[i] = t.x.locate(first_x + i);
  for (unsigned i = block_threads - 1 - threadIdx.x; i < height; i += block_threads) {
    rows[i] = t.y.locate(first_y + i);
  }
  __syncthreads();

  // Calls visit(k, point) for this thread's k-th point of a walk, if it lies inside the array.
  const auto each = [&](Walk walk, auto visit) {
#pragma unroll
    for (int k = 0; k < tile_elements; ++k) {
      const unsigned slot = threadIdx.x + k * block_threads;
      const uint2 p = walk.point(slot);
      if (slot < walk.slots() && p.x < width && p.y < height) visit(k, p);
    }
  };
  float2 a[tile_elements] = {}, b[tile_elements] = {}, old[tile_elements] = {};
  each(t.a, [&](int k, uint2 p) { a[k] = data.a[columns[p.x].a + rows[p.y].a]; });
  if (!is_unary(op)) {
    each(t.b, [&](int k, uint2 p) { b[k] = data.b[columns[p.x].b + rows[p.y].b]; });
  }
  if (adds_to_old(op)) {
    each(t.out, [&](int k, uint2 p) { old[k] = data.out[columns[p.x].out + rows[p.y].out]; });
  }

  const auto put = [&](Walk walk, float2* cells, const float2* values, bool evaluate) {
#pragma unroll
    for (int k = 0; k < tile_elements; ++k) {
      const unsigned slot = threadIdx.x + k * block_threads;
      if (slot >= walk.slots()) break;
      cells[walk.cell(slot)] = evaluate ? apply(op, values[k], {}) : values[k];
    }
  };
  if (t.a.turned) put(t.a, a_cells, a, is_unary(op));
  if (!is_unary(op) && t.b.turned) put(t.b, b_cells, b, false);
  __syncthreads();

  each(t.out, [&](int k, uint2 p) {
    if (is_unary(op) || t.a.turned) a[k] = a_cells[t.a.cell(t.a.turned_slot(p))];
    if (!is_unary(op) && t.b.turned) b[k] = b_cells[t.b.cell(t.b.turned_slot(p))];
    data.out[columns[p.x].out + rows[p.y].out] =
        is_unary(op) ? a[k] : result<op>(old[k], a[k], b[k]);
  });
}

// x gets the output's fastest dimensions and y those of `input`, in turns.
void split_transposed(Space rest, Operand input, Tiling& t) {
  constexpr unsigned width = 1 << (tile_bits - tile_row_bits);
  while (rest.rank > 0 && (t.x.count < width || t.y.count < 1 << tile_row_bits)) {
    if (t.x.count < width && (t.x.count <= t.y.count || t.y.count >= 1 << tile_row_bits)) {
      t.x.append(rest.take(0));
    } else {
      t.y.append(rest.take(rest.fastest(input)));
    }
  }
  // More dimensions make the last tile of a row, which is part empty, rarer.
  while (rest.rank > 0 && t.x.count % width != 0 && t.x.count < 8 * width) t.x.append(rest.take(0));
  while (rest.rank > 0) t.y.append(rest.take(rest.fastest(input)));
}

// One side gets the dimensions along which `input` repeats, and the other side the rest.
void split_repeated(const Space& space, Operand input, Tiling& t) {
  const bool along_x = space.dims[0].stride.*input == 0;
  for (int d = 0; d < space.rank; ++d) {
    ((space.dims[d].stride.*input == 0) == along_x ? t.x : t.y).append(space.dims[d]);
  }
}

// Whether a warp that takes the indices in order would use only scraps of what it fetches.
bool is_transposed(const Space& space, Operand input) {
  unsigned before = 1;
  for (int d = 0; d < space.fastest(input); ++d) {
    if (space.dims[d].stride.*input != 0) before *= space.dims[d].length;
  }
  return before > 1 || (space.rank > 2 && space.dims[0].length < warp_threads &&
                        space.dims[1].stride.*input > space.dims[2].stride.*input);
}

// Splits the dimensions between a tile's sides. Returns false where a stream does as well.
bool choose_sides(Op op, const Space& space, Tiling& t) {
  for (const Operand input : {&Offsets::a, &Offsets::b}) {
    if (!is_transposed(space, input)) continue;
    split_transposed(space, input, t);
    return true;
  }
  for (const Operand input : {&Offsets::a, &Offsets::b}) {
    if (input == &Offsets::b && is_unary(op)) break;
    // Caches serve an input that repeats along a row, but do not save evaluating it again.
    if (!is_unary(op) && space.dims[0].stride.*input == 0) continue;
    t = {};
    split_repeated(space, input, t);
    if (t.y.rank > 0 && t.x.dims[0].length >= warp_threads) return true;
  }
  return false;
}

Walk walk_of(const Tiling& t, Operand input, bool always_turned) {
  const unsigned x_stride = t.x.least_stride(input);
  const unsigned y_stride = t.y.least_stride(input);
  if (!always_turned && x_stride != 0 && t.x.dims[0].stride.*input <= y_stride) return t.out;
  return {x_stride == 0 ? 0 : t.out.x_bits, y_stride == 0 ? 0 : t.out.y_bits, true};
}

template <Op op>
void run_elements(const Space& space, Pointers<float2> data) {
  Tiling t{};
  if (!choose_sides(op, space, t)) return run_stream<op>(space, data);
  // What one short side cannot use goes to the other.
  const int y_bits = std::clamp(
      std::max(std::min(tile_row_bits, bits_for(t.y.count)), tile_bits - bits_for(t.x.count)), 1,
      tile_bits - 1);
  t.out = {tile_bits - y_bits, y_bits, false};
  t.a = walk_of(t, &Offsets::a, is_unary(op));
  t.b = is_unary(op) ? t.out : walk_of(t, &Offsets::b, false);
  const unsigned width = 1U << t.out.x_bits;
  const unsigned height = 1U << t.out.y_bits;
  t.tiles_across = Dim::of(divide_up(t.x.count, width));
  const unsigned blocks = t.tiles_across.length * divide_up(t.y.count, height);
  const size_t bytes =
      (t.a.cells() + t.b.cells()) * sizeof(float2) + (width + height) * sizeof(Offsets);
  tile<op><<<blocks, block_threads, bytes>>>(t, data);
}

// ---- Sums

struct Summing {
  Space kept, summed;
  int team_bits;    // 2^team_bits threads of a block share each sum
  bool along_rows;  // a team's threads are neighbours; otherwise neighbours have different sums
  unsigned slice_terms;
};

__global__ void clear(Space kept, float2* out) {
  const unsigned index = blockIdx.x * block_threads + threadIdx.x;
  if (index < kept.count) out[kept.locate(index).out] = {0, 0};
}

// A block adds up slice blockIdx.y of some sums.
__global__ void __launch_bounds__(block_threads) add_up(Op op, Summing s, Pointers<float2> data) {
  const unsigned team = 1U << s.team_bits;
  const unsigned teams = block_threads >> s.team_bits;
  const unsigned member = s.along_rows ? threadIdx.x % team : threadIdx.x / teams;
  const unsigned index =
      blockIdx.x * teams + (s.along_rows ? threadIdx.x / team : threadIdx.x % teams);
  const Offsets first = s.kept.locate(index);
  const float sign = op == Op::zfmacc || op == Op::ztenmulc ? -1 : 1;
  const bool stores = member == 0 && index < s.kept.count;
  const bool sliced = gridDim.y > 1;

  float2 sum = stores && !sliced && adds_to_old(op) ? data.out[first.out] : float2{0, 0};
  const unsigned begin = blockIdx.y * s.slice_terms;
  const unsigned end = index < s.kept.count ? min(begin + s.slice_terms, s.summed.count) : 0;
  for (unsigned term = begin + member; term < end; term += sum_loads * team) {
    Offsets at[sum_loads];
    s.summed.locate(term, team, at);
    float2 a[sum_loads] = {}, b[sum_loads] = {};
#pragma unroll
    for (int k = 0; k < sum_loads; ++k) {
      if (term + k * team >= end) continue;
      a[k] = data.a[first.a + at[k].a];
      b[k] = data.b[first.b + at[k].b];
    }
#pragma unroll
    for (int k = 0; k < sum_loads; ++k) sum = result<Op::zfmac>(sum, a[k], {b[k].x, sign * b[k].y});
  }

  // Partners within a warp meet by shuffles, and what is left of a team in shared memory.
  const unsigned spacing = s.along_rows ? 1 : teams;
  unsigned distance = spacing;
  for (; distance < min(warp_threads, team * spacing); distance *= 2) {
    sum.x += __shfl_xor_sync(0xffffffff, sum.x, distance);
    sum.y += __shfl_xor_sync(0xffffffff, sum.y, distance);
  }
  __shared__ float2 sums[block_threads];
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (!stores) return;
  for (unsigned other = distance; other < team * spacing; other += distance) {
    sum = {sum.x + sums[threadIdx.x + other].x, sum.y + sums[threadIdx.x + other].y};
  }
  if (sliced) {
    atomicAdd(&data.out[first.out].x, sum.x);
    atomicAdd(&data.out[first.out].y, sum.y);
  } else {
    data.out[first.out] = sum;
  }
}

void run_sums(Op op, const Space& kept, const Space& summed, Pointers<float2> data) {
  // The loads of the larger input decide.
  const auto elements = [&](Operand input) {
    unsigned count = 1;
    for (const Space* space : {&kept, &summed}) {
      for (int d = 0; d < space->rank; ++d) {
        if (space->dims[d].stride.*input != 0) count *= space->dims[d].length;
      }
    }
    return count;
  };
  const Operand input = elements(&Offsets::a) >= elements(&Offsets::b) ? &Offsets::a : &Offsets::b;
  Summing s{kept.sorted(input), summed.sorted(input), 0, false, 0};
  s.along_rows = s.summed.least_stride(input) - 1 < s.kept.least_stride(input) - 1;

  // A team is as large as leaves each thread enough terms, and a warp its neighbouring addresses.
  const int block_bits = bits_for(block_threads);
  const int warp_bits = bits_for(warp_threads);
  s.team_bits = bits_for(divide_up(summed.count, sum_terms));
  if (s.along_rows) {
    const int row_bits = std::min(warp_bits, bits_for(divide_up(summed.count, sum_loads)));
    s.team_bits = std::clamp(s.team_bits, row_bits, block_bits);
  } else {
    s.team_bits = std::min(s.team_bits, block_bits - std::min(warp_bits, bits_for(kept.count)));
  }

  const unsigned blocks = divide_up(kept.count, block_threads >> s.team_bits);
  const unsigned round = sum_terms << s.team_bits;
  s.slice_terms = round * divide_up(divide_up(summed.count, round), divide_up(sum_blocks, blocks));
  const unsigned slices = divide_up(summed.count, s.slice_terms);
  if (slices > 1 && clears_output(op)) {
    clear<<<divide_up(kept.count, block_threads), block_threads>>>(kept, data.out);
  }
  add_up<<<dim3(blocks, slices), block_threads>>>(op, s, data);
}

// ---- The choice

template <int... ops>
void run_elements(Op op, const Space& space, Pointers<float2> data,
                  std::integer_sequence<int, ops...>) {
  using Run = void (*)(const Space&, Pointers<float2>);
  static constexpr Run runs[] = {run_elements<static_cast<Op>(ops)>...};
  runs[static_cast<int>(op)](space, data);
}

void md_apply(Op op, const Layout& layout, float2* out, const float2* a, const float2* b, void*) {
  const Space space = space_of(layout);
  Space kept;
  Space summed;
  for (int d = 0; d < space.rank; ++d) {
    (space.dims[d].stride.out == 0 ? summed : kept).append(space.dims[d]);
  }
  if (summed.rank > 0) return run_sums(op, kept, summed, {out, a, b});
  run_elements(op, kept.sorted(&Offsets::out), {out, a, b},
               std::make_integer_sequence<int, op_count>());
}
