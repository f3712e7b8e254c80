"""Inference of what the columns of a table mean, and conversion of its rows to a series."""
