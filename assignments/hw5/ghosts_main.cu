// The frozen main of hw5. The grader uses its own copy, so edits here change no grade.
#include "ghosts.h"
#include "harness/harness.h"

// All that find_ghosts is given, apart from pointers.
struct Sizes {
  Domain domain;
  int boxes;
  int ghost_boxes;
  int points;
  unsigned capacity;
  size_t workspace_bytes;
};

#if WG_RUNNER
void wg::call(const Arguments& args) {
  const auto sizes = args.value<Sizes>("sizes");
  find_ghosts({sizes.domain, args.buffer<Box>("boxes"), args.buffer<Box>("ghost_boxes"),
               sizes.boxes, sizes.ghost_boxes},
              {{args.buffer<double>("x"), args.buffer<double>("y"), args.buffer<double>("z")},
               sizes.points},
              {args.buffer<int>("owners"), args.buffer<unsigned>("offsets"),
               args.buffer<unsigned>("pairs"), sizes.capacity},
              args.workspace(), sizes.workspace_bytes);
}
#endif

#if WG_JUDGE
#include "decompose.h"
#include "draw_points.h"
#include "reference.h"

using namespace ghosts;

// The last output that a case compares. The student's code cannot tell which it is.
enum Check { check_owners, check_counts, check_lists };

static void accept_anything(wg::Problem& p, double* expected, size_t count) {
  p.for_each(count, [=] WG_BOTH(size_t i) { expected[i] = wg::any_value; });
}

static void draw_pictures(wg::Problem& p, wg::Output<int> owners, wg::Output<unsigned> offsets) {
  const auto add = [&](const char* title, auto value) {
    p.pictures.push_back({title, slice_side, slice_side,
                          [=](int x, int y) -> double { return value(y * slice_side + x); }});
  };
  // Clamped, so that one wild value does not take the whole colour scale.
  const auto count = [](auto* at) { return std::clamp(1.0 * at[1] - at[0], -1.0, 64.0); };
  add("Owners, expected", [=](int i) { return owners.expected[i]; });
  add("Owners, yours", [=](int i) { return std::clamp(owners.actual[i], -1, max_ranks); });
  add("Ghost counts, expected", [=](int i) { return count(offsets.expected + i); });
  add("Ghost counts, yours", [=](int i) { return count(offsets.actual + i); });
}

// Declares the three outputs with their right values. Returns the number of pairs and the capacity.
static std::pair<double, unsigned> expect(wg::Problem& p, const Reference& reference, int check,
                                          bool pictures) {
  const int n = reference.points.count;
  const auto owners = p.output<int>("owners", {n});
  const auto offsets = p.output<unsigned>("offsets", {n + 1});
  p.for_each(n + 1, [=] WG_BOTH(size_t i) {
    const bool last = i == owners.count;
    if (!last) owners.expected[i] = reference.owner(i);
    offsets.expected[i] = last ? 0 : reference.pairs(i, owners.expected[i], nullptr);
  });
  const double total = running_sums(p, offsets.expected, n + 1);
  if (total >= 1 << 28) throw wg::BadField("2^28 pairs or more: lower n or the width");
  unsigned capacity = 64;
  while (capacity <= total) capacity *= 2;

  const auto pairs = p.output<unsigned>("pairs", {capacity});
  accept_anything(p, pairs.expected, capacity);
  if (check == check_lists) {
    p.for_each(n, [=] WG_BOTH(size_t i) {
      const auto first = static_cast<size_t>(offsets.expected[i]);
      reference.pairs(i, owners.expected[i], pairs.expected + first);
    });
  }
  if (check == check_owners) accept_anything(p, offsets.expected, n + 1);
  if (pictures && check != check_owners) draw_pictures(p, owners, offsets);
  return {total, capacity};
}

const char* const wg::parameters =
    "ranks n=2000 points=uniform periodic=xyz width=0.0015 check=lists";

void wg::pose(Problem& p) {
  const int ranks = p.integer("ranks", 1, max_ranks);
  const int spread =
      p.choice("points", {"uniform", "scattered", "clustered", "faces", "corners", "slice"});
  const int periodic = p.choice("periodic", {"none", "x", "y", "xy", "z", "xz", "yz", "xyz"});
  const int check = p.choice("check", {"owners", "counts", "lists"});
  const double width = p.real("width");
  if (!(width >= 1e-9 && width <= 0.0015)) throw BadField("width must be from 1e-9 to 0.0015");

  const Domain domain = make_domain(ranks, periodic, width);
  const std::vector<Box> boxes = decompose(domain, ranks, p.shape_random());
  const std::vector<Box> ghost_boxes = ghost_boxes_of(domain, boxes);
  const std::vector<Box> ghosts_inside = meeting(domain, ghost_boxes);
  p.input_from("boxes", boxes);
  p.input_from("ghost_boxes", ghost_boxes);

  std::vector<Box> both = boxes;  // corners are drawn from the first kind, faces from both
  both.insert(both.end(), ghosts_inside.begin(), ghosts_inside.end());
  const Box* targets = p.upload(p.temporary<Box>(both.size()), both);
  const int n = spread == corners ? corner_points * boxes.size()
                : spread == slice ? slice_side * slice_side
                                  : p.integer("n", 0, 1 << 26);
  const Points points =
      draw_points(p, {domain, spread, targets, both.size(), p.shape_random(), p.random()}, n);

  const Reference reference{
      domain, points, {p, with_closed_tops(domain, boxes)}, {p, ghosts_inside}};
  const auto [pairs, capacity] = expect(p, reference, check, spread == slice);

  const size_t cells = domain.cells[0] * domain.cells[1] * domain.cells[2];
  p.workspace_bytes = (1 << 20) + size_t{16} * n + 1024 * cells + 8 * cells_touched(domain, both);
  p.work.bytes = (3 * 8.0 + 4 + 4) * n + 4 * pairs;
  p.pass("sizes", Sizes{domain, static_cast<int>(boxes.size()),
                        static_cast<int>(ghost_boxes.size()), n, capacity, p.workspace_bytes});
}
#endif
