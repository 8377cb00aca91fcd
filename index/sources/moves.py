"""Notice that files have moved, so that their records aren't held twice."""

from collections.abc import Iterable, Sequence
from itertools import chain

from index.record import Origin
from index.store import Changes, Store
from index.store.source_names import TABLE
from index.store.successors import Successors

Source = tuple[Origin, str]


def follow_moves(store: Store, gone: Iterable[Sequence[Source]], read: Sequence[Source]) -> Changes:
    """Drop each group of sources whose files are `gone`, if most of its records were just `read`.

    Their fixes and votes move along. What is gone and hasn't turned up again stays.
    """
    changes, successors = Changes(), None
    for group in gone:
        arrivals = chain.from_iterable(store.records_from(*source) for source in read)
        successors = successors or Successors(arrivals, same_source=False)
        with store.changing():
            held = {source: list(store.records_from(*source)) for source in group}
            moved = {r.id for r in chain(*held.values()) if successors.has_any(r)}
            if 2 * len(moved) <= sum(map(len, held.values())):
                continue
            for (origin, name), records in held.items():
                # A table's deleted rows stay, wherever the table is.
                kept = {r.id for r in records} - moved if name.startswith(TABLE) else set()
                changes += store.withdraw(origin, name, kept, successors)
    return changes
