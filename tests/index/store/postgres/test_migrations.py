"""A store is migrated once, by one node, and the others follow or stop writing."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from index import handle
from index.errors import Unavailable, WhyerrError
from index.store.migrations.formats import Migration
from index.store.postgres import cache
from index.store.postgres.tables import tables
from tests.index.store.formats import FIXTURES, FORMAT_3, FORMAT_4, adding
from tests.index.store.postgres.nodes import add, rows_of
from tests.support import WordEncoder, many, until
from whyerr import Library

KILN = {"id": "kiln", "repo": "a/b", "errorMessage": "the kiln is too hot to open"}
BROKEN = FORMAT_4._replace(postgres=("SELECT no_such_column FROM whyerr_notes",))


@pytest.fixture
def sql(postgres, url):
    return lambda statement, store=url: postgres.sql(store.rpartition("/")[2], statement)


@pytest.fixture
def older(node):
    """A node of today's format, whose store has one fix."""
    library = node("older")
    add(library, [KILN])
    library.fix("Wait.", about="kiln")
    return library


def texts(library):
    library.index.refresh()
    return sorted(fix.text for fix in library.record("kiln").team_fixes)


def stored(sql):
    return sql("SELECT format, text FROM whyerr_head, whyerr_fixes")


def columns(sql, *store):
    return sql(
        "SELECT table_name, column_name, data_type FROM information_schema.columns "
        "WHERE table_name LIKE 'whyerr%' ORDER BY 1, 2",
        *store,
    )


def test_a_new_store_has_the_tables_of_sqlite_and_of_a_migrated_store(node, postgres, sql):
    node("new")
    indexes = "SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'whyerr%' ORDER BY 1"
    for dump in FIXTURES.glob("format-*.sql.gz"):
        postgres.restore(released := postgres.new_database(), gzip.decompress(dump.read_bytes()))
        node(dump.name, released)
        assert (columns(sql, released), sql(indexes, released)) == (columns(sql), sql(indexes))
    ours = {f"whyerr_{name}" for name in ("head", "commits", "jobs")}
    assert {r for r in columns(sql) if r[0] not in ours and r[1] not in ("row_id", "version")} == {
        (f"whyerr_{name}", column.strip('"'), kind)
        for name, table in tables().items()
        for column, kind in zip(table.columns.split(", "), table.types, strict=True)
    }


def test_nodes_that_start_at_once_run_each_step_once_and_in_order(older, node, postgres, sql):
    for name in "ab":
        node(name).close()
    slow = FORMAT_4._replace(postgres=(*FORMAT_4.postgres, "SELECT pg_sleep(0.3)"))
    with adding(FORMAT_3, slow):
        with ThreadPoolExecutor(4) as threads:
            nodes = list(threads.map(node, "abcd"))  # Two have a cache, and two don't.
        assert stored(sql) == [(4, "Wait. 3 4")]
        with nodes[0].index.store.changing():
            nodes[0].index.store.db.execute("INSERT INTO notes VALUES ('new')")
        nodes[1].fix("Fan it.", about="kiln")
        assert [texts(one) for one in nodes] == [["Fan it.", "Wait. 3 4"]] * 4
        assert [rows_of(one)["notes"] for one in nodes] == [[(1, "new")]] * 4
        node("new", fresh := postgres.new_database())
        assert columns(sql, fresh) == columns(sql)


def test_an_older_node_answers_but_does_not_write_or_start_anew(older, node, sql):
    with adding(FORMAT_3):
        node("newer").close()
    for library in (older, node("older")):
        assert texts(library) == ["Wait."] and not library.index.is_ahead_of_store
        with pytest.raises(Unavailable, match="Upgrade this node"):
            library.fix("Fan it.", about="kiln")
    with pytest.raises(Unavailable, match="Upgrade this node"):
        node("without a cache")
    assert stored(sql) == [(3, "Wait. 3")]
    older.close()
    with adding(FORMAT_3):
        assert texts(node("older")) == ["Wait. 3"]


def test_a_migration_waits_for_a_write_and_includes_it(older, node, sql):
    with ExitStack() as upgrade, ThreadPoolExecutor(1) as threads:
        with older.index.store.changing():
            older.fix("Fan it.", about="kiln")
            upgrade.enter_context(adding(Migration((), FORMAT_3.postgres[-1:])))  # Only its rows.
            newer = threads.submit(node, "newer")
            until(lambda: sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        newer.result()
    assert sorted(stored(sql)) == [(3, "Fan it. 3"), (3, "Wait. 3")]


def test_a_read_only_node_leaves_the_format_and_follows_the_store(older, node, sql):
    with adding(FORMAT_3):
        reader = node("reader", read_only=True)
        assert reader.index.format == 2 and texts(reader) == ["Wait."]
        assert reader.index.store.db.value("SELECT count(*) FROM notes") == 0
    older.fix("Fan it.", about="kiln")
    with adding(FORMAT_3):
        assert texts(reader) == ["Fan it.", "Wait."]
        node("newer")
        assert texts(reader) == ["Fan it. 3", "Wait. 3"] and reader.index.format == 3


def test_a_step_that_fails_changes_nothing_and_is_tried_again(
    older, node, sql, caplog, monkeypatch
):
    monkeypatch.setattr(cache, "_REFILL_AGAIN_AFTER", 0)
    node("newer").close()
    before = columns(sql)
    with adding(FORMAT_3, BROKEN):
        newer = node("newer")
        assert texts(newer) == texts(newer) == ["Wait."]
        for write in (lambda: newer.vote("kiln", True), lambda: add(newer, many(1))):
            with pytest.raises(WhyerrError, match=r"migration failed|isn't migrated"):
                write()
    assert caplog.text.count("no_such_column") == 1
    assert stored(sql) == [(2, "Wait.")] and columns(sql) == before
    older.fix("Fan it.", about="kiln")
    with adding(FORMAT_3, FORMAT_4):
        newer.vote("kiln", True)
        assert texts(newer) == ["Fan it. 3 4", "Wait. 3 4"]


@pytest.mark.parametrize("store_is", ["migrated", "not migrated"])
def test_a_copy_of_the_old_format_that_is_ahead_is_kept_and_rescued(
    older, node, postgres, url, sql, store_is
):
    monday = postgres.dump(url)
    older.fix("Fan it.", about="kiln")
    older.close()
    postgres.restore(url, monday)
    with adding(FORMAT_3):
        if store_is == "migrated":
            node("newer")
        upgraded = node("older")
        assert upgraded.index.is_ahead_of_store and texts(upgraded) == ["Fan it.", "Wait."]
        assert stored(sql) == [(3, "Wait. 3") if store_is == "migrated" else (2, "Wait.")]
        assert handle.rescue(older.index.folder, url) == {"fixes": 1}
        assert texts(upgraded) == texts(node("new")) == ["Fan it.", "Wait. 3"]


def test_a_dump_from_before_the_migration_is_migrated_again_in_a_rescue(older, node, postgres, url):
    monday = postgres.dump(url)
    with adding(FORMAT_3):
        newer = node("newer")
        newer.fix("Fan it.", about="kiln")
        postgres.restore(url, monday)
        assert texts(newer) and newer.index.is_ahead_of_store
        handle.rescue(newer.index.folder, url)
        assert texts(node("new")) == ["Fan it.", "Wait. 3"]


def test_an_index_of_the_old_format_is_migrated_on_its_way_up(node, sql, tmp_path):
    with Library.open(tmp_path / "own", encoder=WordEncoder()) as own:
        add(own, [KILN])
        own.fix("Wait.", about="kiln")
    with adding(FORMAT_3):
        node("a").writer.upload(tmp_path / "own")
    assert stored(sql) == [(3, "Wait. 3")]
    assert Library.open(tmp_path / "own").index.format == 2
