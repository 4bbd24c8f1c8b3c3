// Which tiles of C a block computes, and in what order.
//
// The kernel is persistent: a cluster stays on its multiprocessors and takes tile after tile, so
// the next tile's operands arrive while this one is being finished. The tiles that are in progress
// together are a wave. A last wave that is nearly empty takes as long as a full one, which is
// called wave quantisation. Narrower tiles are less efficient, but may fill their waves better.
#pragma once

#include "ring.cuh"

struct Schedule {
  int m, n, k;
  int columns;  // of a tile
  int most_clusters;

  __host__ __device__ int down() const { return (m - 1) / (cluster_blocks * tile_rows) + 1; }
  __host__ __device__ int across() const { return (n - 1) / columns + 1; }
  __host__ __device__ int tiles() const { return down() * across(); }
  __host__ __device__ int steps() const { return (k - 1) / depth + 1; }

  int waves() const { return (tiles() - 1) / most_clusters + 1; }

  // The fewest clusters that need no more waves than all would. They leave more power to each.
  int clusters() const { return (tiles() - 1) / waves() + 1; }

  // An estimate of the time. Fetching A costs a tile about as much as 64 more columns would.
  int cost() const { return waves() * (columns + 64); }

  // Calls work(corner, is_last) with the first column and row of each of this block's tiles. Tiles
  // run down a band before they go across, so those of one wave share their operands in L2.
  template <class Work>
  __device__ void for_own_tiles(Work work) const {
    constexpr int band = 8;
    const int stride = gridDim.x / cluster_blocks;
    for (int tile = blockIdx.x / cluster_blocks; tile < tiles(); tile += stride) {
      const int first = tile / (band * across()) * band;
      const int height = min(band, down() - first);
      const int within = tile - first * across();
      const int row = (first + within % height) * cluster_blocks + blockIdx.x % cluster_blocks;
      work(int2{within / height * columns, row * tile_rows}, tile + stride >= tiles());
    }
  }
};
