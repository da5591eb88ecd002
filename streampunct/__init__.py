"""Spectral clustering and (kernel) PCA on data far larger than memory."""
