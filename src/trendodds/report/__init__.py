"""Presenters that describe each result as a document and as JSON, and the renderers of those documents."""
