"""Getting records into an index. `pipeline.ingest` runs any `source.Source`."""
