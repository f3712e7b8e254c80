"""Saved results, checkpoints, output directories and the export to ArviZ."""
