"""Each has a `find` that adds an error manual to the inventory, if it fits and is installed."""
