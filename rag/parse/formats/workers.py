"""Which process spoke: Ray's `(Worker pid=7)`, NCCL's `(rank0)`, Node's `(node:12)`."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"\([^()]{0,80}(?:pid=|rank|node:)\d[^()]{0,80}\)")
