"""Question in, answer out."""

from index import moved

moved.install()
