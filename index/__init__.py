"""The index: records, their store and their search structures. Start at `handle.Index`."""
