"""Mirror ErrLookup's published dataset."""
