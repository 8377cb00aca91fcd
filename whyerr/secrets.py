"""Masking the secrets in a text, before it is shown to others or leaves the machine."""

from index.text.masking import mask
