"""A model assembled from terms, and its likelihood."""
