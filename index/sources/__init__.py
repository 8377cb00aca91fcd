"""Where records come from: files, a published dataset, Python source."""
