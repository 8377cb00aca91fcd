"""Records: their model, sources, store, encoder and search structures."""

from index import moved

moved.install()
