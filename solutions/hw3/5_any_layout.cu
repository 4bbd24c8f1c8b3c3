// Rung 5: a plan for each layout, and a kernel for each operation.
//
// Rung 4 is fast on the layouts that it foresees. Here md_plan sorts the dimensions and picks one
// of four patterns, in each of which a thread has several accesses in flight:
//
//   streams  all operands run the same way, so threads simply take the indices in order;
//   tiles    an input is transposed. A tile's sides are whole groups of dimensions, so sixteen
//            short ones coalesce as well as two long ones;
//   sums     a block is a rectangle of outputs by terms, turned so that the loads coalesce;
//   spreads  the mirror image of sums: the only input repeats, so it is evaluated once and stored
//            many times.
//
// In streams and tiles the operation is a template parameter: zadd does not pay for the registers
// of zpow. The price is compile time, since there are two kernels for each operation.
#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "mdops.h"

constexpr int block_bits = 8;
constexpr unsigned block_threads = 1 << block_bits;
constexpr int warp_bits = 5;
constexpr unsigned warp_threads = 1 << warp_bits;
constexpr unsigned sector_elements = 4;  // memory moves in sectors of 32 bytes
constexpr unsigned line_elements = 16;   // and is cached in lines of 128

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
  const float turns = exponent.y * (0.5F / pi);
  float sine, cosine;
  __sincosf((turns - rintf(turns)) * (2 * pi), &sine, &cosine);  // accurate only from -pi to pi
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

  __host__ __device__ Offsets moved(unsigned steps, Offsets stride) const {
    return {out + steps * stride.out, a + steps * stride.a, b + steps * stride.b};
  }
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
  Dim dims[max_rank + 2];  // two may be cut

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

  // Takes the longest piece, from `least` to `most`, that divides a dimension, or else all of it.
  Dim cut(int d, unsigned least, unsigned most) {
    const Dim dim = dims[d];
    for (unsigned piece = most; piece >= least && dim.length > most; --piece) {
      if (dim.length % piece != 0) continue;
      dims[d] = Dim::of(dim.length / piece, Offsets{}.moved(piece, dim.stride));
      count /= piece;
      return Dim::of(piece, dim.stride);
    }
    return take(d);
  }

  // The dimensions along which an operand moves, and those along which it stays.
  std::pair<Space, Space> split(Operand operand) const {
    Space moves;
    Space stays;
    for (int d = 0; d < rank; ++d) (dims[d].stride.*operand == 0 ? stays : moves).append(dims[d]);
    return {moves, stays};
  }

  // How many indices share each element of an operand.
  unsigned repeats(Operand operand) const { return split(operand).second.count; }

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
    int d = 0;
#pragma unroll 1
    for (; d + 1 < rank; ++d) {
      const Dim dim = dims[d];
      for (int k = 0; k < n; ++k) {
        const unsigned rest = dim.quotient(index[k]);
        at[k] = at[k].moved(index[k] - rest * dim.length, dim.stride);
        index[k] = rest;
      }
    }
    for (int k = 0; k < n; ++k) at[k] = at[k].moved(index[k], dims[d].stride);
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

constexpr unsigned short_side = 8;  // caches keep up with this many runs of an input

// Whether an input's neighbours in memory are far apart in the order of the indices. Threads that
// follow that order would use only scraps of what they fetch.
bool is_transposed(const Space& space, Operand input) {
  Space far = space;
  for (unsigned near = 1; far.rank > 0 && near <= short_side;) {
    const Dim dim = far.take(0);
    if (dim.stride.*input != 0) near *= dim.length;
  }
  const unsigned stride = far.least_stride(input);
  return stride != 0 && stride / space.least_stride(input) <= short_side;
}

constexpr unsigned repeated_run = 4096;  // few enough elements to be still in L2 at the next turn

// An order of the same indices that suits a second input too. After a short run of the first
// dimension it takes the one along which that input is fastest, or repeats. Caches do the rest.
Space woven(Space rest, Operand input) {
  Space space;
  if (is_transposed(rest, input)) {
    space.append(rest.cut(0, line_elements / 2, line_elements));
    space.append(rest.cut(rest.fastest(input), line_elements, line_elements));
  } else if (rest.dims[0].length >= warp_threads && rest.dims[0].stride.*input != 0) {
    space.append(rest.cut(0, warp_threads, repeated_run));
    for (int d = rest.rank - 1; d >= 0; --d) {
      if (rest.dims[d].stride.*input == 0) space.append(rest.take(d));
    }
  }
  while (rest.rank > 0) space.append(rest.take(0));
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

// For a thread. Four loads saturate memory; zpow has no time to spare for index arithmetic.
__host__ __device__ constexpr int stream_elements(Op op) {
  return is_unary(op) || op == Op::zpow ? 4 : 2;
}

// Rotates each row of the output until warps store whole lines. In a padded row, neighbouring
// warps would otherwise each write a part of one sector.
__device__ Offsets aligned(Offsets at, unsigned index, Dim row, const float2* out) {
  const auto address = static_cast<unsigned>(reinterpret_cast<size_t>(out + at.out) / sizeof *out);
  const unsigned shift = (index - address) % line_elements;
  const unsigned position = index - row.quotient(index) * row.length;
  return at.moved(position + shift < row.length ? shift : shift - row.length, row.stride);
}

// Each block has a chunk of indices. The chunks form a matrix with `period` columns, which the grid
// covers in strips.
template <Op op>
__global__ void __launch_bounds__(block_threads)
    stream(Space space, unsigned period, bool aligns, Pointers data) {
  constexpr int n = stream_elements(op);
  const unsigned column = blockIdx.z * gridDim.x + blockIdx.x;
  if (column >= period) return;
  const unsigned first = (blockIdx.y * period + column) * n * block_threads + threadIdx.x;
  Offsets at[n];
  space.locate(first, block_threads, at);
  // With two inputs, stores are too small a share of the traffic for this to pay.
  for (int k = 0; is_unary(op) && aligns && k < n; ++k) {
    at[k] = aligned(at[k], first + k * block_threads, space.dims[0], data.out);
  }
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
  const Dim row = space.dims[0];
  const bool aligns = space.rank > 1 && row.stride.out == 1 && row.length >= warp_threads &&
                      space.dims[1].stride.out > row.length;
  const auto kernel = kernel_for(op, [](auto known) { return &stream<known.value>; }, all_ops);
  return [=](Pointers data) { kernel<<<grid, block_threads>>>(space, period, aligns, data); };
}

// ---- Tiles

constexpr int tile_bits = 11;                                    // a tile has 2^11 elements
constexpr int tile_elements = (1 << tile_bits) / block_threads;  // for a thread
constexpr int turned_row_bits = 5;                               // usually 64 by 32
constexpr int shared_percent = 70;   // of the memory that L1 and shared memory divide
constexpr unsigned long_side = 256;  // from this length, a part-empty last tile costs little

// A tile has 2^x_bits indices of `x` by 2^y_bits of `y`. The output runs along x. An input that is
// turned runs along y, and passes through shared memory.
struct Tiling {
  Space x, y;
  int x_bits, y_bits;
  bool y_first;  // neighbouring blocks differ in y
  Dim tiles;     // in that direction
  bool a_turned, b_turned;

  // The extra column puts the cells of a column into different banks.
  __host__ __device__ unsigned pitch() const { return (1U << x_bits) + 1; }
  __host__ __device__ unsigned cells() const { return pitch() << y_bits; }
};

// One side of a tile: the offset of each index along it, for each operand.
struct Side {
  const Offsets* at;
  unsigned length;
  int bits;

  __device__ unsigned position() const { return threadIdx.x & ((1U << bits) - 1); }
};

// Visits a thread's elements of a tile: one position along a line, in every few lines.
template <class Visit>
__device__ void each_element(Side along, Side across, Visit visit) {
  const unsigned lines = along.position() < along.length ? across.length : 0;
#pragma unroll
  for (int k = 0; k < tile_elements; ++k) {
    const unsigned line = (threadIdx.x >> along.bits) + k * (block_threads >> along.bits);
    if (line < lines) visit(k, line);
  }
}

template <Operand operand>
__device__ void fetch(const float2* from, Side along, Side across, float2* values) {
  const unsigned start = along.at[along.position()].*operand;
  each_element(along, across,
               [&](int k, unsigned line) { values[k] = from[start + across.at[line].*operand]; });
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

  const bool a_turned = is_unary(op) || t.a_turned;
  const bool b_turned = !is_unary(op) && t.b_turned;
  float2 a[tile_elements] = {}, b[tile_elements] = {}, old[tile_elements] = {};
  if (adds_to_old(op)) fetch<&Offsets::out>(data.out, x, y, old);
  fetch<&Offsets::a>(data.a, a_turned ? y : x, a_turned ? x : y, a);
  if (!is_unary(op)) fetch<&Offsets::b>(data.b, b_turned ? y : x, b_turned ? x : y, b);

  // A unary operation is evaluated on the way in, while other loads are still under way.
  extern __shared__ float2 a_cells[];
  float2* b_cells = a_cells + (a_turned ? t.cells() : 0);
  each_element(y, x, [&](int k, unsigned column) {
    const unsigned cell = y.position() * t.pitch() + column;
    if (a_turned) a_cells[cell] = is_unary(op) ? apply(op, a[k], {}) : a[k];
    if (b_turned) b_cells[cell] = b[k];
  });
  __syncthreads();

  float2* out = data.out + columns[x.position()].out;
  each_element(x, y, [&](int k, unsigned row) {
    const unsigned cell = row * t.pitch() + x.position();
    if (a_turned) a[k] = a_cells[cell];
    if (b_turned) b[k] = b_cells[cell];
    out[rows[row].out] = is_unary(op) ? a[k] : result<op>(old[k], a[k], b[k]);
  });
}

// x gets the output's fastest dimensions and y those of `input`, in turns.
void choose_sides(Space rest, Operand input, Tiling& t) {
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

Launch plan_tiles(Op op, const Space& space) {
  Tiling t{};
  t.a_turned = is_transposed(space, &Offsets::a);
  t.b_turned = is_transposed(space, &Offsets::b);
  choose_sides(space, t.a_turned ? &Offsets::a : &Offsets::b, t);
  int y_bits = turned_row_bits;
  if (t.a_turned && t.b_turned && is_transposed(t.y, &Offsets::b)) {
    // Three operands run three ways, so the inputs share a long y side.
    t.y = woven(t.y, &Offsets::b);
    if (t.y.dims[0].length <= line_elements) y_bits = block_bits;
  }
  // Two tiles that share a sector of the output each write a part, which is slow: have fewer seams.
  if (t.x.count % sector_elements != 0) --y_bits;
  // What one short side cannot use goes to the other, but a line has at most a block's threads.
  t.y_bits = std::max(std::min(y_bits, bits_for(t.y.count)), tile_bits - bits_for(t.x.count));
  t.y_bits = std::clamp(t.y_bits, tile_bits - block_bits, block_bits);
  t.x_bits = tile_bits - t.y_bits;
  // Neighbouring tiles share sectors and repeated inputs. They run close in time, and so find
  // those in L2, if the blocks go along the shorter side first.
  const unsigned across = divide_up(t.x.count, 1U << t.x_bits);
  const unsigned down = divide_up(t.y.count, 1U << t.y_bits);
  t.y_first = down < across;
  t.tiles = Dim::of(t.y_first ? down : across);
  const size_t bytes = (t.a_turned && t.b_turned ? 2 : 1) * sizeof(float2) * t.cells();
  const auto kernel = kernel_for(op, [](auto known) { return &tile<known.value>; }, all_ops);
  // More blocks would squeeze L1, which needs a line for every load that is under way.
  cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, shared_percent);
  return [=](Pointers data) { kernel<<<across * down, block_threads, bytes>>>(t, data); };
}

// ---- Teams

// A block as teams of 2^bits threads, each of which shares the work on one sum or one value.
struct Teams {
  int bits;
  bool along_rows;  // a team's threads are neighbours; otherwise neighbours are in different teams

  __host__ __device__ unsigned size() const { return 1U << bits; }
  __host__ __device__ unsigned in_block() const { return block_threads >> bits; }
  __device__ unsigned member() const {
    return along_rows ? threadIdx.x % size() : threadIdx.x >> (block_bits - bits);
  }
  __device__ unsigned index() const {
    return blockIdx.x * in_block() + (along_rows ? threadIdx.x >> bits : threadIdx.x % in_block());
  }
};

// ---- Sums

constexpr int sum_loads = 4;        // terms that a thread fetches at a time
constexpr unsigned sum_terms = 64;  // terms for a thread, before more threads share a sum
constexpr int sum_residents = 4;    // blocks on a multiprocessor: more would be short of registers
constexpr unsigned sum_blocks = 132 * sum_residents;  // as many as an H100 starts at once

struct Summing {
  Space kept, summed;
  Teams teams;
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

// A block adds up slice blockIdx.y of some sums. Inputs that are read `once` need not stay cached.
template <bool once>
__global__ void __launch_bounds__(block_threads, sum_residents)
    add_up(Op op, Summing s, Pointers data, Workspace* workspace) {
  const unsigned team = s.teams.size();
  const unsigned member = s.teams.member();
  const unsigned index = s.teams.index();
  const Offsets first = s.kept.locate(index);
  const float sign = op == Op::zfmacc || op == Op::ztenmulc ? -1 : 1;
  const unsigned spacing = s.teams.along_rows ? 1 : s.teams.in_block();
  const bool inside = index < s.kept.count;
  const bool stores = inside && member == 0;
  const auto load = [](const float2* from) { return once ? __ldcs(from) : *from; };

  const float2 old = stores && adds_to_old(op) ? data.out[first.out] : float2{0, 0};
  float2 sum{0, 0};
  // The slices are dealt out a round at a time, so all blocks work in the same part of memory.
  const unsigned round = sum_loads * team;
  const unsigned end = inside ? s.summed.count : 0;
  for (unsigned term = blockIdx.y * round + member; term < end; term += gridDim.y * round) {
    Offsets at[sum_loads];
    s.summed.locate(term, team, at);
    float2 a[sum_loads] = {}, b[sum_loads] = {};
#pragma unroll
    for (int k = 0; k < sum_loads; ++k) {
      if (term + k * team >= end) continue;
      a[k] = load(&data.a[first.a + at[k].a]);
      b[k] = load(&data.b[first.b + at[k].b]);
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

Launch plan_sums(Op op, const Space& space, Workspace* workspace) {
  // The loads of the larger input decide.
  const bool by_a = space.repeats(&Offsets::a) <= space.repeats(&Offsets::b);
  const Operand input = by_a ? &Offsets::a : &Offsets::b;
  const Operand other = by_a ? &Offsets::b : &Offsets::a;
  const auto [kept, summed] = space.split(&Offsets::out);
  Summing s{kept.sorted(input), summed.sorted(input), {0, summed.is_faster(kept, input)}};
  Space& neighbours = s.teams.along_rows ? s.summed : s.kept;
  neighbours = woven(neighbours, other);

  // A team is as large as leaves each thread enough terms, and a warp its neighbouring addresses.
  const int enough = bits_for(divide_up(summed.count, sum_terms));
  if (s.teams.along_rows) {
    const int row_bits = std::min(warp_bits, bits_for(divide_up(summed.count, sum_loads)));
    s.teams.bits = std::clamp(enough, row_bits, block_bits);
  } else {
    s.teams.bits = std::min(enough, block_bits - std::min(warp_bits, bits_for(kept.count)));
  }

  const unsigned blocks = divide_up(kept.count, s.teams.in_block());
  const bool is_long = summed.count > sum_terms * s.teams.size();
  const unsigned most_slices = is_long ? std::max(1U, sum_blocks / blocks) : 1;
  const unsigned rounds = divide_up(summed.count, sum_loads * s.teams.size());
  const dim3 grid(blocks, std::min(most_slices, rounds));
  cudaMemset(workspace, 0, sizeof workspace->finished);
  const bool once = space.repeats(other) == 1 && !is_transposed(space.sorted(input), other);
  const auto kernel = once ? add_up<true> : add_up<false>;
  return [=](Pointers data) { kernel<<<grid, block_threads>>>(op, s, data, workspace); };
}

// ---- Spreads

constexpr unsigned spread_stores = 16;  // for a thread
constexpr int least_row_bits = 3;       // a team along a row stores two sectors or more at a time
constexpr unsigned grid_height = 65535;

struct Spreading {
  Space values, copies;
  Teams teams;
  unsigned slice_copies;
};

// A team evaluates one element of the input, and stores slice blockIdx.y of its copies.
__global__ void __launch_bounds__(block_threads) spread(Op op, Spreading s, Pointers data) {
  if (s.teams.index() >= s.values.count) return;
  const Offsets first = s.values.locate(s.teams.index());
  const float2 value = apply(op, data.a[first.a], {});
  constexpr int n = 4;
  const unsigned team = s.teams.size();
  const unsigned begin = blockIdx.y * s.slice_copies;
  const unsigned end = min(begin + s.slice_copies, s.copies.count);
  for (unsigned copy = begin + s.teams.member(); copy < end; copy += n * team) {
    Offsets at[n];
    s.copies.locate(copy, team, at);
    for (int k = 0; k < n; ++k) {
      // A streaming store leaves L2 first, so the input is still there for the next slice.
      if (copy + k * team < end) __stcs(&data.out[first.out + at[k].out], value);
    }
  }
}

Launch plan_spread(Op op, const Space& space) {
  const auto [values, copies] = space.split(&Offsets::a);
  // Teams grow to fill a block that has few values, and along rows until their stores coalesce.
  Teams teams{std::max(0, block_bits - bits_for(values.count)), space.dims[0].stride.a == 0};
  if (teams.along_rows) {
    const int enough = bits_for(copies.count / spread_stores);
    teams.bits = std::max(teams.bits, std::clamp(enough, least_row_bits, warp_bits));
  }
  const Spreading s{values, copies, teams,
                    std::max(spread_stores * teams.size(), divide_up(copies.count, grid_height))};
  const dim3 grid(divide_up(values.count, teams.in_block()),
                  divide_up(copies.count, s.slice_copies));
  return [=](Pointers data) { spread<<<grid, block_threads>>>(op, s, data); };
}

// ---- The choice

// Planning takes microseconds and depends only on the layout, so md_apply need not repeat it.
Launch planned;

void md_plan(Op op, const Layout& layout, void* workspace) {
  const Space space = space_of(layout).sorted(&Offsets::out);
  if (space.repeats(&Offsets::out) > 1) {
    planned = plan_sums(op, space, static_cast<Workspace*>(workspace));
  } else if (is_transposed(space, &Offsets::a) || is_transposed(space, &Offsets::b)) {
    planned = plan_tiles(op, space);
  } else if (is_unary(op) && space.repeats(&Offsets::a) > 1 &&
             space.dims[0].length >= warp_threads) {
    planned = plan_spread(op, space);
  } else {
    planned = plan_stream(op, space);
  }
}

void md_apply(Op, const Layout&, float2* out, const float2* a, const float2* b, void*) {
  planned({out, a, b});
}
