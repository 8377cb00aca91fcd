"""Records: their model, sources, store, encoder and search structures."""
