// The contract of hw1. This file is frozen: the grader uses its own copy.
#pragma once

#include <cuda_runtime.h>

// The element of `data` at row y and column x, rows being 2^q long.
#define mem2d(data, q, y, x) (data)[((y) << (q)) + (x)]

// cd = ad * bd, for row-major matrices of side n = 2^m in device memory. Define these three, and
// the grader launches kernelFunc<<<getDimGrid(m, n), getDimBlock(m, n)>>>(ad, bd, cd, m, n).
dim3 getDimGrid(const int m, const int n);
dim3 getDimBlock(const int m, const int n);
__global__ void kernelFunc(float* ad, float* bd, float* cd, const int m, const int n);

// Or define this one instead, and launch what you like. `workspace` is device memory with room
// for 5 * n * n floats and arbitrary contents.
void launchBmm(const float* ad, const float* bd, float* cd, int m, int n, void* workspace);
