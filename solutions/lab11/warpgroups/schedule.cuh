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
  int m, n, k;
  int rows, columns;  // of a tile
  int most_clusters;
  int splits = 1;

  __host__ __device__ int down() const { return (m - 1) / (cluster_blocks * rows) + 1; }
  __host__ __device__ int across() const { return (n - 1) / columns + 1; }
  __host__ __device__ int tiles() const { return down() * across() * splits; }
  __host__ __device__ int steps() const { return (k - 1) / (depth * splits) + 1; }

  int waves() const { return (tiles() - 1) / most_clusters + 1; }

  // The fewest clusters that need no more waves than all would. They leave more power to each.
  int clusters() const { return (tiles() - 1) / waves() + 1; }

  // An estimate of the time. Fetching costs a tile about as much as 64 more rows and columns would.
  // Starting and storing it take about 8 steps, and 4 more if it is added into C.
  long cost() const {
    return long{waves()} * (steps() + (splits > 1 ? 12 : 8)) * (rows + 64) * (columns + 64);
  }

  Schedule split_if_cheaper() const {
    Schedule split = *this;
    split.splits = max(1, min(steps(), most_clusters / tiles()));
    return split.cost() < cost() ? split : *this;
  }

  // Calls work(corner, start, is_last) for each of this block's tiles, with its first column and
  // row, and its first value of k. Tiles run down a band before they go across, so those of one
  // wave share their operands in L2.
  template <class Work>
  __device__ void for_own_tiles(Work work) const {
    constexpr int band = 8;
    const int stride = gridDim.x / cluster_blocks;
    for (int tile = blockIdx.x / cluster_blocks; tile < tiles(); tile += stride) {
      const int place = tile % (down() * across());
      const int first = place / (band * across()) * band;
      const int height = min(band, down() - first);
      const int within = place - first * across();
      const int row = (first + within % height) * cluster_blocks + blockIdx.x % cluster_blocks;
      const int start = tile / (down() * across()) * steps() * depth;
      work(int2{within / height * columns, row * rows}, start, tile + stride >= tiles());
    }
  }
};
