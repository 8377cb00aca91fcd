"""A store that several machines share. Only this package talks to PostgreSQL.

Each node keeps a whole copy in SQLite, and reads nothing else. To write, it locks the store's one
head row, brings its copy up to date, runs the usual statements on that, and sends the rows that
they changed. So commits are numbered in the order in which they become visible, and a node that
has number N has all before it.

A restore or a failover can take commits from the store. A copy that has them is ahead (`forks`),
and is kept until it has been merged back (`merging`, by the `timestamps` that each write leaves).
"""
