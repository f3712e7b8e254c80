"""Analyses that take many fits, and the classical point estimates."""
