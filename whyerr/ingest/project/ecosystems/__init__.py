"""Each has a `find` that adds a project's installed dependencies to its inventory."""
