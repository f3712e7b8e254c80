"""Checks of a fit: its residuals, its priors, and a second sampler."""
