"""Distributions of an observation around the mean function and the latent processes."""
