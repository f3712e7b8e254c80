"""Latent Gaussian processes, which make the noise correlated."""
