// Which tiles of C a block computes, and in what order.
//
// The kernel is persistent: a cluster stays on its multiprocessors and takes tile after tile, so
// the next tile's operands arrive while this one is being finished. The tiles that are in progress
// together are a wave. A last wave that is nearly empty takes as long as a full one, which is
// called wave quantisation. Smaller tiles are less efficient, but may fill their waves better.
//
// A small C has too few tiles for even one wave. Then several clusters take the same tile, each
// with a part of k, and add their sums into C. This is called split-k. They add in no fixed order,
// so the last bits of C can differ from run to run.
#pragma once

#include "ring.cuh"

struct Schedule {
  int rows, columns;  // of a tile
  int down, across;   // counted in a cluster's tiles
  int steps;          // of each split
  int most_clusters;
  int splits = 1;

  // The host does these divisions, since they would delay each block's first fetch.
  Schedule(int m, int n, int k, int rows, int columns, int most_clusters)
      : rows(rows),
        columns(columns),
        down((m - 1) / (cluster_blocks * rows) + 1),
        across((n - 1) / columns + 1),
        steps((k - 1) / depth + 1),
        most_clusters(most_clusters) {
    Schedule split = *this;
    split.splits = max(1, min(steps, most_clusters / tiles()));
    split.steps = (steps - 1) / split.splits + 1;
    if (split.cost() < cost()) *this = split;
  }

  __host__ __device__ int tiles() const { return down * across * splits; }
  int waves() const { return (tiles() - 1) / most_clusters + 1; }

  // The fewest clusters that need no more waves than all would. They leave more power to each.
  int clusters() const { return (tiles() - 1) / waves() + 1; }

  // An estimate of the time. Fetching costs a tile about as much as 64 more rows and columns would.
  // Starting and storing it take about 8 steps, and 4 more if it is added into C.
  long cost() const {
    return long{waves()} * (steps + (splits > 1 ? 12 : 8)) * (rows + 64) * (columns + 64);
  }

  // Calls work(corner, start, is_last) for each of this block's tiles, with its first column and
  // row, and its first value of k. Tiles run down a band before they go across, so those of one
  // wave share their operands in L2.
  template <class Work>
  __device__ void for_own_tiles(Work work) const {
    constexpr int band = 8;
    const int stride = gridDim.x / cluster_blocks;
    for (int tile = blockIdx.x / cluster_blocks; tile < tiles(); tile += stride) {
      const int split = splits > 1 ? tile / (down * across) : 0;
      const int place = tile - split * down * across;
      const int first = place / (band * across) * band;
      const int height = min(band, down - first);
      const int within = place - first * across;
      const int row = (first + within % height) * cluster_blocks + blockIdx.x % cluster_blocks;
      const int2 corner = {within / height * columns, row * rows};
      work(corner, split * steps * depth, tile + stride >= tiles());
    }
  }
};
