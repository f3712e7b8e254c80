"""Solvers for Gaussian noise: the Kalman filter, and dense Cholesky factorization."""
