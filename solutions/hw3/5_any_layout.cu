// Rung 5: a plan for each layout, and a kernel for each operation.
//
// Rung 4 is fast on the layouts that it foresees. Here md_plan sorts the dimensions and picks one
// of three patterns, in each of which a thread starts several loads before it uses one:
//
//   streams  all operands run the same way, so threads simply take the indices in order;
//   tiles    an input is transposed, or is repeated and worth fetching or evaluating only once. A
//            tile's sides are whole groups of dimensions, so sixteen short ones coalesce as well
//            as two long ones;
//   sums     a block is a rectangle of outputs by terms, turned so that the loads coalesce.
//
// The operation is a template parameter: zadd does not pay for the registers of zpow. The price is
// compile time, since there are two kernels for each operation.
//
// Two cases stay right but slow, since a tile has only two sides and no sum along them: three
// operands that run three different ways, and inputs that run different ways within one sum.
#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "mdops.h"

constexpr int block_bits = 8;
constexpr unsigned block_threads = 1 << block_bits;
constexpr unsigned warp_threads = 32;
constexpr unsigned sector_elements = 4;  // memory moves in sectors of 32 bytes

// ---- Arithmetic

constexpr float pi = 3.14159265F;

__device__ float2 add(float2 a, float2 b) {
  return {a.x + b.x, a.y + b.y};
}

__device__ float2 multiply(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ float2 exponential(float2 z) {
  float sine, cosine;
  sincosf(z.y, &sine, &cosine);
  return {expf(z.x) * cosine, expf(z.x) * sine};
}

// The contract keeps this in range, which saves the scaling that hypotf does.
__device__ float squared_modulus(float2 z) {
  return z.x * z.x + z.y * z.y;
}

// atan2f without its infinities and signed zeros, in half the instructions. The polynomial is a
// minimax fit to atan t on [0, 1], good to 2e-8.
__device__ float argument(float2 z) {
  constexpr float coefficients[] = {0.00292068766F, -0.0163679104F, 0.0432118326F, -0.0755221248F,
                                    0.106660038F,   -0.142110556F,  0.199937731F,  -0.333331525F};
  const float larger = fmaxf(fabsf(z.x), fabsf(z.y));
  const float t = larger == 0 ? 0 : __fdividef(fminf(fabsf(z.x), fabsf(z.y)), larger);
  float series = 0;
  for (const float coefficient : coefficients) series = series * (t * t) + coefficient;
  float angle = t + t * (t * t) * series;
  if (fabsf(z.y) > fabsf(z.x)) angle = pi / 2 - angle;
  return copysignf(z.x < 0 ? pi - angle : angle, z.y);
}

__device__ float2 logarithm(float2 z) {
  return {0.5F * logf(squared_modulus(z)), argument(z)};
}

// The exponent already has a rounding error in proportion to its size. These quicker functions
// only add another of that kind.
__device__ float2 power(float2 a, float2 b) {
  const float2 exponent = multiply(b, logarithm(a));
  float sine, cosine;
  sincospif(exponent.y * (1 / pi), &sine, &cosine);
  return {__expf(exponent.x) * cosine, __expf(exponent.x) * sine};
}

// The root's larger part comes from a sum that cannot cancel, and the other part from that.
__device__ float2 square_root(float2 z) {
  const float large = sqrtf(0.5F * (sqrtf(squared_modulus(z)) + fabsf(z.x)));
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
    case Op::zadd: return add(a, b);
    case Op::zsub: return {a.x - b.x, a.y - b.y};
    case Op::zmul: case Op::zfmac: case Op::ztenmul: return multiply(a, b);
    case Op::zmulc: case Op::zfmacc: case Op::ztenmulc: return multiply(a, {b.x, -b.y});
    case Op::zrmul: return {a.x * b.x, a.y * b.y};
    case Op::zdiv: {
      const float inverse = b_is_zero ? 0 : 1 / squared_modulus(b);
      return multiply(a, {b.x * inverse, -b.y * inverse});
    }
    case Op::zpow:
      if (b_is_zero) return {1, 0};
      return a_is_zero ? zero : power(a, b);
    case Op::zmax: return {fmaxf(a.x, b.x), 0};
    case Op::zlessequal: return {a.x <= b.x ? 1.0F : 0.0F, 0};
    case Op::zgreatequal: return {a.x >= b.x ? 1.0F : 0.0F, 0};
    case Op::zsqrt: return square_root(a);
    case Op::zexp: return exponential(a);
    case Op::zexpj: return exponential({-a.y, a.x});
    case Op::zlog: return a_is_zero ? zero : logarithm(a);
    case Op::zsin: case Op::zcos: case Op::zsinh: case Op::zcosh: return trigonometric(op, a);
    case Op::zconj: return {a.x, -a.y};
    case Op::zabs: return {sqrtf(squared_modulus(a)), 0};
    case Op::zarg: return {argument(a), 0};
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
  return accumulates(op) ? add(old, apply(op, a, b)) : apply(op, a, b);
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

  // Whether an operand's fastest dimension is here rather than in `other`.
  bool is_faster(const Space& other, Operand operand) const {
    return least_stride(operand) - 1 < other.least_stride(operand) - 1;  // 0 wraps round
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

struct Pointers {
  float2* out;
  const float2* a;
  const float2* b;
};

using Launch = std::function<void(Pointers)>;

// The instance of a kernel template for `op`, given a function that names it for a constant.
template <class Instance, int... ops>
auto kernel_for(Op op, Instance instance, std::integer_sequence<int, ops...>) {
  const std::array kernels{instance(std::integral_constant<Op, static_cast<Op>(ops)>())...};
  return kernels[static_cast<int>(op)];
}
constexpr std::make_integer_sequence<int, op_count> all_ops{};

// ---- Streams

constexpr unsigned strip_elements = 1 << 18;  // 2 MB of an input: that much stays in L2

// For a thread. Two saturate memory; zpow has no time to spare for index arithmetic.
__host__ __device__ constexpr int stream_elements(Op op) {
  return op == Op::zpow ? 4 : 2;
}

// Each block has a chunk of indices. The chunks form a matrix with `period` columns, which the grid
// covers in strips.
template <Op op>
__global__ void __launch_bounds__(block_threads)
    stream(Space space, unsigned period, Pointers data) {
  constexpr int n = stream_elements(op);
  const unsigned column = blockIdx.z * gridDim.x + blockIdx.x;
  if (column >= period) return;
  const unsigned first = (blockIdx.y * period + column) * n * block_threads + threadIdx.x;
  Offsets at[n];
  space.locate(first, block_threads, at);
  // All loads come first. The output may be an input, so the compiler cannot move them itself.
  float2 a[n] = {}, b[n] = {}, old[n] = {};
#pragma unroll
  for (int k = 0; k < n; ++k) {
    if (first + k * block_threads >= space.count) continue;
    a[k] = data.a[at[k].a];
    if (!is_unary(op)) b[k] = data.b[at[k].b];
    if (adds_to_old(op)) old[k] = data.out[at[k].out];
  }
#pragma unroll
  for (int k = 0; k < n; ++k) {
    const float2 value = result<op>(old[k], a[k], b[k]);
    if (first + k * block_threads < space.count) data.out[at[k].out] = value;
  }
}

// After how many indices an input starts again, if it is too large to wait in L2 until then.
unsigned long_period(Op op, const Space& space) {
  unsigned before = 1;
  for (int d = 0; d < space.rank; before *= space.dims[d++].length) {
    const Offsets stride = space.dims[d].stride;
    if (before > strip_elements && (stride.a == 0 || (!is_unary(op) && stride.b == 0)))
      return before;
  }
  return space.count;
}

// With a repeated input, each strip takes a piece of it through all its repetitions. That is only
// an order of blocks, so a period need not be a whole number of chunks.
Launch plan_stream(Op op, const Space& space) {
  const unsigned chunk = stream_elements(op) * block_threads;
  const unsigned period = divide_up(long_period(op, space), chunk);
  const unsigned rows = divide_up(divide_up(space.count, chunk), period);
  const unsigned strips = rows == 1 ? 1 : divide_up(period, strip_elements / chunk);
  const dim3 grid(divide_up(period, strips), rows, strips);
  const auto kernel = kernel_for(op, [](auto known) { return &stream<known.value>; }, all_ops);
  return [=](Pointers data) { kernel<<<grid, block_threads>>>(space, period, data); };
}

// ---- Tiles

constexpr int tile_bits = 11;                                    // a tile has 2^11 elements
constexpr int tile_elements = (1 << tile_bits) / block_threads;  // for a thread
constexpr int turned_row_bits = 5;                               // 64 by 32 for a transposed input
constexpr int repeated_row_bits = 4;                             // 128 by 16 for a repeated one
constexpr unsigned short_side = 8;        // a stream can keep up with this many runs of an input
constexpr unsigned long_side = 256;       // from this length, a part-empty last tile costs little
constexpr unsigned tiled_sums = 1 << 18;  // fewer outputs make too few tiles to fill the GPU

// The order in which a block goes through its tile, for one operand.
struct Walk {
  bool turned;              // neighbouring threads differ in y, not in x
  bool repeats;             // the first line in that direction serves for all
  unsigned x_step, y_step;  // between cells in shared memory
  unsigned cells;           // 0 if the operand does not pass through there
};

// A tile has 2^x_bits indices of `x` by 2^y_bits of `y`. The output runs along x. Each of its
// elements is a sum over `summed`, which is mostly empty.
struct Tiling {
  Space x, y, summed;
  int x_bits, y_bits;
  bool y_first;  // neighbouring blocks differ in y
  Dim tiles;     // in that direction
  Walk a, b;
};

// One side of a tile: the offset of each index along it, for each operand.
struct Side {
  const Offsets* at;
  unsigned length;
  int bits;
};

// A thread's elements of a tile: one position along a line, in every `step`-th line.
struct Share {
  unsigned position, first_line, step, lines;

  __device__ Share(Side along, Side across, bool repeats)
      : position(threadIdx.x & ((1U << along.bits) - 1)),
        first_line(threadIdx.x >> along.bits),
        step(block_threads >> along.bits),
        lines(position >= along.length ? 0 : (repeats ? 1 : across.length)) {}

  template <class Visit>
  __device__ void each(Visit visit) const {
#pragma unroll
    for (int k = 0; k < tile_elements; ++k) {
      if (first_line + k * step < lines) visit(k, first_line + k * step);
    }
  }
};

// Loads this thread's share of a tile of one operand.
template <Operand operand>
__device__ void fetch(const float2* from, Side x, Side y, Walk walk, float2* values) {
  const Side along = walk.turned ? y : x;
  const Side across = walk.turned ? x : y;
  const Share share(along, across, walk.repeats);
  const unsigned start = along.at[share.position].*operand;
  share.each([&](int k, unsigned line) { values[k] = from[start + across.at[line].*operand]; });
}

// Stores value(k) in the cell of the k-th element that fetch() loaded.
template <class Value>
__device__ void stage(float2* cells, Side x, Side y, Walk walk, Value value) {
  const Share share(walk.turned ? y : x, walk.turned ? x : y, walk.repeats);
  cells += share.position * (walk.turned ? walk.y_step : walk.x_step);
  const unsigned line_step = walk.turned ? walk.x_step : walk.y_step;
  share.each([&](int k, unsigned line) { cells[line * line_step] = value(k); });
}

template <Op op>
__global__ void __launch_bounds__(block_threads) tile(Tiling t, Pointers data) {
  // An element's offset is that of its column plus that of its row, so only those are divided out.
  __shared__ Offsets columns[block_threads], rows[block_threads];
  const unsigned slow = t.tiles.quotient(blockIdx.x);
  const unsigned fast = blockIdx.x - slow * t.tiles.length;
  const auto side = [](const Space& space, int bits, unsigned tile, unsigned i, Offsets* at) {
    const unsigned first = tile << bits;
    if (i < 1U << bits) at[i] = space.locate(first + i);
    return Side{at, min(1U << bits, space.count - first), bits};
  };
  const Side x = side(t.x, t.x_bits, t.y_first ? slow : fast, threadIdx.x, columns);
  const Side y =
      side(t.y, t.y_bits, t.y_first ? fast : slow, block_threads - 1 - threadIdx.x, rows);
  __syncthreads();

  extern __shared__ float2 a_cells[];
  float2* b_cells = a_cells + t.a.cells;
  const bool a_staged = is_unary(op) || t.a.cells > 0;
  const bool b_staged = !is_unary(op) && t.b.cells > 0;
  const Share share(x, y, false);
  float2* out = data.out + columns[share.position].out;
  float2 sum[tile_elements] = {};
  if (adds_to_old(op)) fetch<&Offsets::out>(data.out, x, y, {}, sum);

  for (unsigned term = 0; term < (accumulates(op) ? t.summed.count : 1); ++term) {
    const Offsets at = term == 0 ? Offsets{} : t.summed.locate(term);
    float2 a[tile_elements] = {}, b[tile_elements] = {};
    fetch<&Offsets::a>(data.a + at.a, x, y, t.a, a);
    if (!is_unary(op)) fetch<&Offsets::b>(data.b + at.b, x, y, t.b, b);

    if (term > 0 && (a_staged || b_staged)) __syncthreads();  // the last term has been read
    if (a_staged) {
      stage(a_cells, x, y, t.a, [&](int k) { return is_unary(op) ? apply(op, a[k], {}) : a[k]; });
    }
    if (b_staged) stage(b_cells, x, y, t.b, [&](int k) { return b[k]; });
    if (a_staged || b_staged) __syncthreads();

    share.each([&](int k, unsigned row) {
      if (a_staged) a[k] = a_cells[share.position * t.a.x_step + row * t.a.y_step];
      if (b_staged) b[k] = b_cells[share.position * t.b.x_step + row * t.b.y_step];
      if (accumulates(op)) {
        sum[k] = result<op>(sum[k], a[k], b[k]);
      } else {
        out[rows[row].out] = is_unary(op) ? a[k] : apply(op, a[k], b[k]);
      }
    });
  }
  if (accumulates(op)) share.each([&](int k, unsigned row) { out[rows[row].out] = sum[k]; });
}

// Whether an input's neighbours in memory are far apart in the order of the indices. A stream would
// then use only scraps of what it fetches.
bool is_transposed(const Space& space, Operand input) {
  Space far = space;
  for (unsigned near = 1; far.rank > 0 && near <= short_side;) {
    const Dim dim = far.take(0);
    if (dim.stride.*input != 0) near *= dim.length;
  }
  const unsigned stride = far.least_stride(input);
  return stride != 0 && stride / space.least_stride(input) <= short_side;
}

// x gets the output's fastest dimensions and y those of `input`, in turns.
void split_transposed(Space rest, Operand input, Tiling& t) {
  while (rest.rank > 0 && std::min(t.x.count, t.y.count) < warp_threads) {
    if (t.x.count <= t.y.count) {
      t.x.append(rest.take(0));
    } else {
      t.y.append(rest.take(rest.fastest(input)));
    }
  }
  // More dimensions make the last tile of a row, which is part empty, rarer.
  const unsigned width = 1 << (tile_bits - turned_row_bits);
  while (rest.rank > 0 && t.x.count % width != 0 && t.x.count < long_side) t.x.append(rest.take(0));
  while (rest.rank > 0) t.y.append(rest.take(rest.fastest(input)));
}

// One side gets the dimensions along which `input` repeats, and the other side the rest.
void split_repeated(const Space& space, Operand input, Tiling& t) {
  const bool along_x = space.dims[0].stride.*input == 0;
  for (int d = 0; d < space.rank; ++d) {
    ((space.dims[d].stride.*input == 0) == along_x ? t.x : t.y).append(space.dims[d]);
  }
}

// Splits the dimensions between a tile's sides. Returns the y_bits that would suit, or 0 where a
// stream does as well.
int choose_sides(Op op, const Space& space, Tiling& t) {
  for (const Operand input : {&Offsets::a, &Offsets::b}) {
    if (!is_transposed(space, input)) continue;
    split_transposed(space, input, t);
    return turned_row_bits;
  }
  for (const Operand input : {&Offsets::a, &Offsets::b}) {
    if (input == &Offsets::b && is_unary(op)) break;
    // Caches serve a repeated input, but do not save evaluating it again.
    if (!is_unary(op) && (t.summed.rank == 0 || space.dims[0].stride.*input == 0)) continue;
    t.x = t.y = {};
    split_repeated(space, input, t);
    if (t.y.rank > 0 && t.x.dims[0].length >= warp_threads) return repeated_row_bits;
  }
  return 0;
}

// A unary operation is evaluated on the way into shared memory, so its input is always staged.
Walk walk_of(const Space& space, const Tiling& t, Operand input, bool always_staged) {
  const unsigned width = 1U << t.x_bits;
  const unsigned height = 1U << t.y_bits;
  // The extra column puts the cells of a column into different banks.
  const unsigned cells = (width + 1) * height;
  if (is_transposed(space, input)) return {true, false, 1, width + 1, cells};
  if (!always_staged) return {};
  if (t.x.least_stride(input) == 0) return {true, true, 0, 1, height};
  if (t.y.least_stride(input) == 0) return {false, true, 1, 0, width};
  return {false, false, 1, width + 1, cells};
}

// Returns no launch where tiles would not help.
Launch plan_tiles(Op op, const Space& space, const Space& summed) {
  // A tile's sums run from start to end in one block, and its loads must coalesce without them.
  if (summed.rank > 0 && (space.count < tiled_sums || summed.is_faster(space, &Offsets::a) ||
                          summed.is_faster(space, &Offsets::b))) {
    return nullptr;
  }
  Tiling t{};
  t.summed = summed;
  int y_bits = choose_sides(op, space, t);
  if (y_bits == 0) return nullptr;
  // Two tiles that share a sector of the output each write a part, which is slow: have fewer seams.
  if (t.x.count % sector_elements != 0) --y_bits;
  // What one short side cannot use goes to the other, but a line has at most a block's threads.
  t.y_bits = std::max(std::min(y_bits, bits_for(t.y.count)), tile_bits - bits_for(t.x.count));
  t.y_bits = std::clamp(t.y_bits, tile_bits - block_bits, block_bits);
  t.x_bits = tile_bits - t.y_bits;
  t.a = walk_of(space, t, &Offsets::a, is_unary(op));
  t.b = walk_of(space, t, &Offsets::b, false);
  // Neighbouring tiles share sectors and repeated inputs. They run close in time, and so find
  // those in L2, if the blocks go along the shorter side first.
  const unsigned across = divide_up(t.x.count, 1U << t.x_bits);
  const unsigned down = divide_up(t.y.count, 1U << t.y_bits);
  t.y_first = down < across;
  t.tiles = Dim::of(t.y_first ? down : across);
  const size_t bytes = (t.a.cells + t.b.cells) * sizeof(float2);
  const auto kernel = kernel_for(op, [](auto known) { return &tile<known.value>; }, all_ops);
  return [=](Pointers data) { kernel<<<across * down, block_threads, bytes>>>(t, data); };
}

// ---- Sums

constexpr int sum_loads = 4;          // terms that a thread fetches at a time
constexpr unsigned sum_terms = 64;    // terms for a thread, before more threads share a sum
constexpr unsigned sum_blocks = 512;  // enough to fill a large GPU, and few enough to start at once

struct Summing {
  Space kept, summed;
  int team_bits;    // 2^team_bits threads of a block share each sum
  bool along_rows;  // a team's threads are neighbours; otherwise neighbours have different sums
  unsigned slice_terms;
};

// Where there are too few sums to fill the GPU, they are cut into slices. The block that finishes
// last adds those up: that needs no second launch, and rounds the same way in every run.
struct Workspace {
  unsigned finished[sum_blocks];                   // slices of each blockIdx.x; 0 between calls
  float2 partial_sums[sum_blocks * warp_threads];  // a block has at most 32 long sums
};
static_assert(sizeof(Workspace) <= md_workspace_bytes);

// The total of a team whose threads are `spacing` apart, valid in its first thread. Partners within
// a warp meet by shuffles, and the rest in shared memory.
__device__ float2 team_total(float2 sum, unsigned team, unsigned spacing, bool is_first) {
  unsigned distance = spacing;
  for (; distance < min(warp_threads, team * spacing); distance *= 2) {
    sum = add(sum, {__shfl_xor_sync(~0U, sum.x, distance), __shfl_xor_sync(~0U, sum.y, distance)});
  }
  if (distance >= team * spacing) return sum;
  __shared__ float2 sums[block_threads];
  sums[threadIdx.x] = sum;
  __syncthreads();
  for (unsigned other = distance; is_first && other < team * spacing; other += distance) {
    sum = add(sum, sums[threadIdx.x + other]);
  }
  return sum;
}

// Whether all other slices are done, and what they wrote is visible to this block.
__device__ bool finishes_last(unsigned* finished) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(finished, gridDim.y - 1) == gridDim.y - 1;  // the last one wraps it to 0
    __threadfence();
  }
  return __syncthreads_or(last) != 0;
}

// A block adds up slice blockIdx.y of some sums.
__global__ void __launch_bounds__(block_threads)
    add_up(Op op, Summing s, Pointers data, Workspace* workspace) {
  const unsigned team = 1U << s.team_bits;
  const unsigned teams = block_threads >> s.team_bits;
  const unsigned member = s.along_rows ? threadIdx.x % team : threadIdx.x / teams;
  const unsigned index =
      blockIdx.x * teams + (s.along_rows ? threadIdx.x / team : threadIdx.x % teams);
  const Offsets first = s.kept.locate(index);
  const float sign = op == Op::zfmacc || op == Op::ztenmulc ? -1 : 1;
  const unsigned spacing = s.along_rows ? 1 : teams;
  const bool inside = index < s.kept.count;
  const bool stores = inside && member == 0;

  const float2 old = stores && adds_to_old(op) ? data.out[first.out] : float2{0, 0};
  float2 sum{0, 0};
  const unsigned begin = blockIdx.y * s.slice_terms;
  const unsigned end = inside ? min(begin + s.slice_terms, s.summed.count) : 0;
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
    for (int k = 0; k < sum_loads; ++k) sum = add(sum, multiply(a[k], {b[k].x, sign * b[k].y}));
  }
  sum = team_total(sum, team, spacing, stores);

  if (gridDim.y > 1) {
    const auto partial_sum = [&](unsigned slice) -> float2& {
      return workspace->partial_sums[slice * s.kept.count + index];
    };
    if (stores) partial_sum(blockIdx.y) = sum;
    if (!finishes_last(&workspace->finished[blockIdx.x])) return;
    const unsigned slices = inside ? gridDim.y : 0;
    sum = {0, 0};
#pragma unroll 8
    for (unsigned slice = member; slice < slices; slice += team) sum = add(sum, partial_sum(slice));
    sum = team_total(sum, team, spacing, stores);
  }
  if (stores) data.out[first.out] = add(old, sum);
}

Launch plan_sums(Op op, const Space& kept, const Space& summed, Workspace* workspace) {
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
  s.along_rows = summed.is_faster(kept, input);

  // A team is as large as leaves each thread enough terms, and a warp its neighbouring addresses.
  const int warp_bits = bits_for(warp_threads);
  s.team_bits = bits_for(divide_up(summed.count, sum_terms));
  if (s.along_rows) {
    const int row_bits = std::min(warp_bits, bits_for(divide_up(summed.count, sum_loads)));
    s.team_bits = std::clamp(s.team_bits, row_bits, block_bits);
  } else {
    s.team_bits = std::min(s.team_bits, block_bits - std::min(warp_bits, bits_for(kept.count)));
  }

  const unsigned blocks = divide_up(kept.count, block_threads >> s.team_bits);
  const bool is_long = summed.count > sum_terms << s.team_bits;
  const unsigned most_slices = is_long ? std::max(1U, sum_blocks / blocks) : 1;
  const unsigned round = sum_loads << s.team_bits;
  s.slice_terms = round * divide_up(divide_up(summed.count, round), most_slices);
  const dim3 grid(blocks, divide_up(summed.count, s.slice_terms));
  cudaMemset(workspace, 0, sizeof workspace->finished);
  return [=](Pointers data) { add_up<<<grid, block_threads>>>(op, s, data, workspace); };
}

// ---- The choice

// Planning takes microseconds and depends only on the layout, so md_apply need not repeat it.
Launch planned;

void md_plan(Op op, const Layout& layout, void* workspace) {
  const Space space = space_of(layout).sorted(&Offsets::out);
  Space kept;
  Space summed;
  for (int d = 0; d < space.rank; ++d) {
    (space.dims[d].stride.out == 0 ? summed : kept).append(space.dims[d]);
  }
  planned = plan_tiles(op, kept, summed);
  if (planned) return;
  planned = summed.rank == 0 ? plan_stream(op, kept)
                             : plan_sums(op, kept, summed, static_cast<Workspace*>(workspace));
}

void md_apply(Op, const Layout&, float2* out, const float2* a, const float2* b, void*) {
  planned({out, a, b});
}
