"""All SQL. The store is the source of truth, and every search structure is derived from it."""

from index.store.changes import Changes, Outcome, Store
from index.store.lookup import Lookup
from index.store.rows import hash64

__all__ = ["Changes", "Lookup", "Outcome", "Store", "hash64"]
