"""Builds CUDA sources for the CPU emulator in common/emulator, and reads what it finds."""
