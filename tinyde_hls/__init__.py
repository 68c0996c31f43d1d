"""Tiny Deep Ensembles, from PyTorch to verified FPGA kernels."""
