"""Warpgrade builds, runs and scores CUDA assignments."""
