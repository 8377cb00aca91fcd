"""Each has a `find` that adds an error manual to a survey, if it fits the project and is there."""
