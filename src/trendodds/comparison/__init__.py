"""Comparison of several models on one series."""
