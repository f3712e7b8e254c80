"""Posterior predictive paths, threshold-crossing times and other derived quantities."""
