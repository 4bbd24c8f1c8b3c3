// In the style of a course submission: every thread stores the same value to one shared cell, the
// macros have one-letter names, and the helpers have names that a main might use as well.
// clang-format off
#include "bmm.h"

#define tx threadIdx.x
#define ty threadIdx.y
#define bx blockIdx.x
#define by blockIdx.y
#define a(y, x) mem2d(ad, m, y, x)
#define b(y, x) mem2d(bd, m, y, x)

const int TILEX = 16;
const int TILEY = 8;
const int T = TILEX > TILEY ? TILEX : TILEY;

void fill(float* data, int size) { for (int i = 0; i < size; ++i) data[i] = 0; }
void cpuKernel(const float* const x, const float* const y, float* z, const int m, const int n) {
	fill(z, n * n);
	for (int i = 0; i < n * n; ++i)
		for (int k = 0; k < n; ++k) z[i] += mem2d(x,m,i / n,k) * mem2d(y,m,k,i % n);
}
int reference(int n, int tile) { return (n + tile - 1) / tile; }

dim3 getDimGrid(const int m, const int n) { return dim3(reference(n, TILEX), reference(n, TILEY)); }
dim3 getDimBlock(const int m, const int n) { return dim3(TILEX, TILEY); }

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
	__shared__ float As[TILEY][T], Bs[T][TILEX];
	__shared__ int phases;
	phases = n / T;
	__syncthreads();
	int row = TILEY * by + ty, col = TILEX * bx + tx;
	float sum = 0;
	for (int p = 0; p < phases; p++) {
		As[ty][tx] = a(row, p * T + tx);
		for (int k = ty; k < T; k += TILEY) Bs[k][tx] = b(p * T + k, col);
		__syncthreads();
		for (int k = 0; k < T; k++) sum += As[ty][k] * Bs[k][tx];
		__syncthreads();
	}
	cd[row * n + col] = sum;
}
