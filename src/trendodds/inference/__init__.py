"""Estimation of a model's evidence and posterior."""
