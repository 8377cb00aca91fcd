"""Readers for the files that `add` takes: JSON, documents and tables."""
