"""A server's processes: the supervisor, its workers, and the one for large questions."""
