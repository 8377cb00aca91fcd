"""The ways in. Each turns a request into one call to `rag`, and renders the result."""
