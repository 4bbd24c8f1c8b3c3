// Which tiles of C a block computes, and in what order.
//
// The kernel is persistent: a cluster stays on its multiprocessors and takes tile after tile, so
// the next tile's operands arrive while this one is being finished. The tiles that are in progress
// together are a wave. A last wave that is nearly empty takes as long as a full one, which is
// called wave quantisation. Smaller tiles are less efficient, but may fill their waves better.
//
// Where the last wave is at most half full, several clusters can take the same tile, each with a
// part of k, and add their sums into C. This is called split-k. They add in no fixed order, so the
// last bits of C can differ from run to run.
#pragma once

#include "ring.cuh"

// A tile, or one split of it.
struct Job {
  int2 corner;  // The tile's first column and row.
  int first_step, steps;
  bool is_split, is_last;
};

struct Schedule {
  int rows, columns;  // of a tile
  bool side_by_side;  // See ring.cuh.
  int down, across;   // counted in a cluster's tiles
  int steps;          // of a whole tile
  int last_wave;      // counted in tiles
  int splits;         // of each tile in the last wave
  int split_steps;
  int jobs, waves, clusters;
  float cost;

  // The host does these divisions, since they would delay each block's first fetch.
  Schedule(int m, int n, int k, int rows, int columns, bool side_by_side, bool may_split,
           int most_clusters)
      : rows(rows), columns(columns), side_by_side(side_by_side) {
    down = divide_up(m, side_by_side ? rows : cluster_blocks * rows);
    across = divide_up(n, side_by_side ? cluster_blocks * columns : columns);
    steps = divide_up(k, depth);
    waves = divide_up(down * across, most_clusters);
    last_wave = down * across - (waves - 1) * most_clusters;
    split_steps = divide_up(steps, may_split ? most_clusters / last_wave : 1);
    splits = divide_up(steps, split_steps);
    jobs = down * across + last_wave * (splits - 1);
    // Clusters that would not save a wave stay idle, which leaves more power to the others.
    clusters = splits > 1 ? min(jobs, most_clusters) : divide_up(jobs, waves);
    cost = estimate_time(n, k, most_clusters);
  }

  // Its unit is the time of one sum's step, and its constants are fitted to measurements.
  float estimate_time(int n, int k, int most_clusters) const {
    // A step waits for the tensor cores or for L2. A box whose rows straddle two lines of L2 costs
    // twice as much to fetch.
    const int a = (k % depth == 0 ? 1 : 2) * rows;
    const int b = (n % depth == 0 ? 1 : 2) * divide_up(columns, depth) * depth;
    const int fetched = side_by_side ? a / cluster_blocks + b : a + b / cluster_blocks;
    const int step_cost = max(rows * columns + 6144, 64 * fetched);
    // Starting and storing a tile take about 8 steps, and more if it is added into C. A last wave
    // that is full is a little slower than one that is nearly empty.
    const int last_steps = split_steps + 8 + (splits == 1 ? 0 : waves == 1 ? 2 : 4);
    const float crowding = 1 + 0.1F * (last_wave * splits) / most_clusters;
    return ((waves - 1) * (steps + 8) + last_steps * crowding) * step_cost;
  }

  // Tiles run down a band before they go across, so those of one wave share their operands in L2.
  __device__ int2 corner_of(int tile) const {
    constexpr int band = 8;
    const int first = tile / (band * across) * band;
    const int height = min(band, down - first);
    const int within = tile - first * across;
    const int x = within / height;
    const int y = first + within % height;
    const int rank = blockIdx.x % cluster_blocks;
    if (side_by_side) return {(x * cluster_blocks + rank) * columns, y * rows};
    return {x * columns, (y * cluster_blocks + rank) * rows};
  }

  __device__ Job job_number(int number) const {
    const bool is_split = splits > 1 && number >= first_split();
    const int split = is_split ? (number - first_split()) / last_wave : 0;
    return {corner_of(number - split * last_wave), split * split_steps,
            is_split ? split_steps : steps, is_split, number + clusters >= jobs};
  }

  // The number of the last wave's first job.
  __device__ int first_split() const { return down * across - last_wave; }

  // Calls work(job) for each of this block's jobs. Only the last can be a split.
  template <class Work>
  __device__ void for_own_jobs(Work work) const {
    for (int number = blockIdx.x / cluster_blocks; number < jobs; number += clusters) {
      work(job_number(number));
    }
  }

 private:
  static int divide_up(int a, int b) { return (a + b - 1) / b; }
};
