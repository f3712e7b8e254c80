"""Curves: the terms of the mean function."""
