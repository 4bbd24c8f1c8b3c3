// In the style of a course submission: 32 x 32 blocks, tiles 128 deep, short macros, unqualified
// min and max, and a host helper that times its own launch.
// clang-format off
#include "cuda_runtime.h"
#include "device_launch_parameters.h"
#include <math.h>
#include <iostream>
#include "bmm.h"
#include "gputimer.h"
#include "gpuerrors.h"
using namespace std;

#define tx threadIdx.x
#define ty threadIdx.y
#define tz threadIdx.z
#define bx blockIdx.x
#define by blockIdx.y
#define bz blockIdx.z

#define TILEX 32
#define TILEY 32
#define K 128
#define L (K / TILEX)

dim3 getDimGrid(const int m, const int n) {
	dim3 dimGrid(max(1, n / TILEX), max(1, n / TILEY));
	return dimGrid;
}
dim3 getDimBlock(const int m, const int n) {
	dim3 dimBlock(min(TILEX, n), min(TILEY, n));
	return dimBlock;
}

__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n) {
	__shared__ float as[TILEY][K];
	__shared__ float bs[K][TILEX];
	int i = by * TILEY + ty, j = bx * TILEX + tx;
	float s = 0.0;
	for (int p = 0; p < ceil((float)n / K); p++) {
		for (int q = 0; q < L; q++) {
			as[ty][q * TILEX + tx] = mem2d(ad,m,i,p * K + q * TILEX + tx);
			bs[q * TILEY + ty][tx] = mem2d(bd,m,p * K + q * TILEY + ty,j);
		}
		__syncthreads();
		const int last = min(K, max(0, n - p * K));
		#pragma unroll 8
		for (int k = 0; k < last; k++) s += as[ty][k] * bs[k][tx];
		__syncthreads();
	}
	mem2d(cd,m,i,j) = s;
}

void gpuKernel(const float* const a, const float* const b, float* c, const int m, const int n, double* gpu_kernel_time) {
	float *ad, *bd, *cd;
	HANDLE_ERROR(cudaMalloc((void**)&ad, n * n * sizeof(float)));
	HANDLE_ERROR(cudaMalloc((void**)&bd, n * n * sizeof(float)));
	HANDLE_ERROR(cudaMalloc((void**)&cd, n * n * sizeof(float)));
	HANDLE_ERROR(cudaMemcpy(ad, a, n * n * sizeof(float), cudaMemcpyHostToDevice));
	HANDLE_ERROR(cudaMemcpy(bd, b, n * n * sizeof(float), cudaMemcpyHostToDevice));
	GpuTimer timer;
	timer.Start();
	kernelFunc<<< getDimGrid(m,n), getDimBlock(m,n) >>>(ad, bd, cd, m, n);
	timer.Stop();
	*gpu_kernel_time = timer.Elapsed();
	cout << "kernel: " << *gpu_kernel_time << " ms\n";
	HANDLE_ERROR(cudaMemcpy(c, cd, n * n * sizeof(float), cudaMemcpyDeviceToHost));
	HANDLE_ERROR(cudaFree(ad));
	HANDLE_ERROR(cudaFree(bd));
	HANDLE_ERROR(cudaFree(cd));
}
