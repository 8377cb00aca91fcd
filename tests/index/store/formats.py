"""Made-up formats, which stand for those of a later release."""

from contextlib import contextmanager

from index.store.migrations.formats import MIGRATIONS, Migration, postgres_table
from tests.support import ROOT

FIXTURES = ROOT / "tests/fixtures"

# A new table, a new column, and a change to rows that shows how often and in what order it ran.
FORMAT_3 = Migration(
    sqlite=(
        "CREATE TABLE notes (text TEXT)",
        "ALTER TABLE fixes ADD COLUMN pinned INTEGER",
        "UPDATE fixes SET text = text || ' 3'",
    ),
    postgres=(
        postgres_table("notes", "text text"),
        "ALTER TABLE whyerr_fixes ADD COLUMN pinned bigint",
        "UPDATE whyerr_fixes SET text = text || ' 3'",
    ),
    shims=("CREATE TEMP TABLE notes (text TEXT)",),
)
FORMAT_4 = Migration(
    sqlite=("UPDATE fixes SET text = text || ' 4', pinned = 1",),
    postgres=("UPDATE whyerr_fixes SET text = text || ' 4', pinned = 1",),
)


@contextmanager
def adding(*later):
    """Inside the block, whyerr is a release that has these formats too."""
    MIGRATIONS.extend(later)
    try:
        yield
    finally:
        del MIGRATIONS[-len(later) :]
