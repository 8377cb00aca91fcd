"""The formats of an index, oldest first. To change the tables, append a `Migration`.

Never edit one that has been released. A new index runs them all, and an old one those it lacks.
"""

from typing import NamedTuple


class Migration(NamedTuple):
    """The statements that take an index from one format to the next."""

    sqlite: tuple[str, ...]
    postgres: tuple[str, ...]
    # Temporary tables and views that let today's queries read a file which can't be migrated.
    shims: tuple[str, ...] = ()


def postgres_table(name: str, columns: str) -> str:
    """Return the SQL for a SQLite table's counterpart, which postgres/tables.py describes."""
    return (
        f"CREATE TABLE whyerr_{name} (row_id bigint PRIMARY KEY, {columns}, "
        f"version bigint NOT NULL); CREATE INDEX ON whyerr_{name} (version);"
        # Compressing a record that is barely over the usual 2 KB costs more than it saves.
        f"ALTER TABLE whyerr_{name} SET (toast_tuple_target = 8000)"
    )


_SQLITE_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- What the search structures index. Records that differ only in where they are raised share one
-- entry. An entry's text never changes and its number is never reused, so a stale structure can
-- point at nothing, but not at the wrong record.
CREATE TABLE entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    family INTEGER NOT NULL,   -- hash of repo and wording
    identity INTEGER NOT NULL, -- hash of every column below, but `embedded`
    repo TEXT NOT NULL,
    error_class TEXT NOT NULL,
    error_code TEXT NOT NULL,
    language TEXT NOT NULL,
    package TEXT NOT NULL,
    severity TEXT NOT NULL,
    tags TEXT NOT NULL,
    documented INTEGER NOT NULL,
    text_hash INTEGER NOT NULL,
    embedded INTEGER,          -- the generation in which it got its vector
    message TEXT NOT NULL
);
CREATE UNIQUE INDEX entries_by_family ON entries (family, identity);
CREATE INDEX entries_by_repo ON entries (repo COLLATE NOCASE);
CREATE INDEX entries_by_code ON entries (error_code COLLATE NOCASE) WHERE error_code != '';
CREATE INDEX entries_by_embedding ON entries (embedded, documented);

CREATE TABLE records (
    id TEXT NOT NULL UNIQUE,
    entry INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    source TEXT NOT NULL,      -- the repository, package or document that brought it
    file_name TEXT NOT NULL,
    path TEXT NOT NULL,
    line INTEGER,
    json TEXT NOT NULL
);
CREATE INDEX records_by_entry ON records (entry, file_name);
CREATE INDEX records_by_file ON records (file_name, path, entry);
CREATE INDEX records_by_source ON records (origin, source);

-- Records that lost their id to one of another origin. They return if the winner is withdrawn.
CREATE TABLE shadowed (
    id TEXT NOT NULL,
    origin INTEGER NOT NULL,
    source TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (id, origin)
);
CREATE INDEX shadowed_by_source ON shadowed (origin, source);

CREATE TABLE tombstones (entry INTEGER PRIMARY KEY, generation INTEGER NOT NULL);
CREATE INDEX tombstones_by_generation ON tombstones (generation);

CREATE TABLE vectors (
    model TEXT NOT NULL,
    text_hash INTEGER NOT NULL,
    count INTEGER NOT NULL,    -- two for a text that is too long for the model
    data BLOB NOT NULL,        -- little-endian float16
    UNIQUE (text_hash, model)
);

CREATE TABLE synced_repos (repo TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO meta VALUES ('generation', '0')
"""

_TABLES_2 = [
    # Only for entries that have something to put here: see `rows.details_of`.
    "entry_details (entry INTEGER PRIMARY KEY, details TEXT NOT NULL)",
    "entry_codes (code TEXT COLLATE NOCASE, entry INTEGER, PRIMARY KEY (code, entry))",
    "fixes (id TEXT PRIMARY KEY, record_id TEXT NOT NULL, text TEXT NOT NULL, author TEXT, "
    "at TEXT NOT NULL, agent INTEGER NOT NULL, UNIQUE (record_id, id))",
    # `fix_id` is empty for a vote on the record itself. `voter` is a hash.
    "votes (record_id TEXT NOT NULL, fix_id TEXT NOT NULL, voter TEXT NOT NULL, "
    "helpful INTEGER NOT NULL, PRIMARY KEY (record_id, fix_id, voter))",
    "gaps (message TEXT PRIMARY KEY, times INTEGER NOT NULL, last_seen TEXT NOT NULL)",
]

_POSTGRES_TABLES_2 = {
    "meta": "key text, value text",
    "entries": "number bigint, family bigint, identity bigint, repo text, error_class text, "
    "error_code text, language text, package text, severity text, tags text, documented bigint, "
    "text_hash bigint, embedded bigint, message text",
    "records": "id text, entry bigint, origin bigint, source text, file_name text, path text, "
    "line bigint, json text",
    "shadowed": "id text, origin bigint, source text, json text",
    "tombstones": "entry bigint, generation bigint",
    "vectors": "model text, text_hash bigint, count bigint, data bytea",
    "synced_repos": "repo text, json text",
    "entry_details": "entry bigint, details text",
    "entry_codes": "code text, entry bigint",
    "fixes": "id text, record_id text, text text, author text, at text, agent bigint",
    "votes": "record_id text, fix_id text, voter text, helpful bigint",
    "gaps": "message text, times bigint, last_seen text",
}

MIGRATIONS = [
    # 1: records, entries and vectors.
    Migration(sqlite=tuple(_SQLITE_1.split(";\n")), postgres=()),
    # 2: fixes, votes and gaps, and the first format on PostgreSQL.
    Migration(
        sqlite=(
            *(f"CREATE TABLE {table}" for table in _TABLES_2),
            "CREATE INDEX entry_codes_by_entry ON entry_codes (entry)",
            "CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN "
            "DELETE FROM entry_details WHERE entry = old.number; "
            "DELETE FROM entry_codes WHERE entry = old.number; END",
        ),
        postgres=(
            "CREATE TABLE whyerr_head (id text NOT NULL, format integer NOT NULL, "
            "version bigint NOT NULL, token text NOT NULL)",
            "ALTER TABLE whyerr_head REPLICA IDENTITY FULL",
            "CREATE TABLE whyerr_commits (version bigint PRIMARY KEY, token text NOT NULL, "
            "deleted jsonb NOT NULL)",
            "CREATE TABLE whyerr_jobs (job text PRIMARY KEY, node text NOT NULL, "
            "until timestamptz NOT NULL)",
            *(postgres_table(*table) for table in _POSTGRES_TABLES_2.items()),
            "INSERT INTO whyerr_meta VALUES (1, 'generation', '0', 1), (2, 'rules', '0', 1)",
        ),
        shims=tuple(f"CREATE TEMP TABLE {table}" for table in _TABLES_2),
    ),
]
