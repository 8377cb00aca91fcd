"""Search structures derived from the store: templates, keywords and vectors."""
