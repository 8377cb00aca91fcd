"""A backend for OpenAI-compatible chat clients."""
