"""PostgreSQL as it is really set up: with standbys, publications, and several roles."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from index import handle
from index.errors import Unavailable
from tests.index.store.postgres.nodes import add, first, rows_of
from tests.postgres import PASSWORD, Standby, free_port
from tests.support import many, until

KILN = {"id": "kiln", "repo": "a/b", "errorMessage": "the kiln is too hot to open"}


@pytest.fixture
def name(url):
    return url.rpartition("/")[2]


def test_a_standby_is_passed_over_and_once_promoted_is_given_what_it_lacks(
    node, postgres, url, name
):
    rows, port = many(3), free_port()
    with Standby(postgres) as standby:
        both = url.replace("@127.0.0.1", f"@127.0.0.1:{standby.port},127.0.0.1")
        one = node("one", both)
        add(one, [KILN])
        standby.lag()
        add(one, rows[:1])
        with pytest.raises(Unavailable, match="only a standby answers"):
            node("new", standby.url(name))

        with postgres.bounced(url, port) as bounced:
            pooled = node("pooled", bounced)
        with postgres.down(), standby.bounced(url, port):
            for library in (one, node("one", both), pooled):
                assert first(library, rows[0]["errorMessage"]) == rows[0]["id"]
                assert not library.index.is_ahead_of_store
                with pytest.raises(Unavailable, match="only a standby answers"):
                    add(library, rows[1:])
                with pytest.raises(Unavailable, match="only a standby answers"):
                    library.index.takes_job("sync")
        add(one, rows[1:2])  # The primary is back.
        saved = one.fix("Let it cool.", about="kiln")

        with postgres.down(), standby.bounced(url, port):
            pooled.index.refresh()
            standby.promote()
            new = node("new", both)
            add(new, rows[2:])
            for library in (one, pooled):
                with pytest.raises(Unavailable, match="whyerr rescue"):
                    library.vote("kiln", True)
            assert handle.rescue(one.index.folder, both) == {"records": 2, "fixes": 1}
            for library in (one, pooled):
                library.vote("kiln", True, fix_id=saved.id)
            assert rows_of(one) == rows_of(pooled) == rows_of(new)
            assert (
                new.reader.lookup.counts()[0] == 4
                and new.votes("kiln").fixes[saved.id].helpful == 2
            )


@contextmanager
def published(postgres, name):
    postgres.sql(name, "CREATE PUBLICATION everything FOR ALL TABLES", user="admin")
    try:
        yield
    finally:
        postgres.sql(name, "DROP PUBLICATION everything", user="admin")


@pytest.mark.parametrize("made_by", ["this whyerr", "an older one"])
def test_everything_works_under_a_publication(node, postgres, url, name, made_by):
    if made_by == "an older one":
        node("older").close()
        postgres.sql(name, "ALTER TABLE whyerr_head REPLICA IDENTITY DEFAULT")
    with published(postgres, name), postgres.bounced(url) as bounced:
        one = node("one", bounced)
        add(one, [KILN])
        one.delete_fix(one.fix("Let it cool.", about="kiln").id)
        one.embed()
        assert rows_of(one) == rows_of(node("other")) and one.reader.lookup.counts() == (1, 1)


def test_a_logical_replica_takes_no_writes_while_it_subscribes(node, postgres, url, name):
    add(node("one"), [KILN])
    replica = postgres.new_database()
    postgres.restore(replica, postgres.dump(url))
    other = node("other", replica)

    def admin(statement):
        postgres.sql(replica.rpartition("/")[2], statement, user="admin")

    with published(postgres, name):
        postgres.sql(name, "SELECT pg_create_logical_replication_slot('s', 'pgoutput')", "admin")
        admin(
            f"CREATE SUBSCRIPTION s CONNECTION '{postgres.url(name, 'admin')}' "
            "PUBLICATION everything WITH (create_slot = false, copy_data = false)"
        )
        try:
            add(node("one"), rows := many(1))
            until(lambda: other.record(rows[0]["id"]))
            for write in (lambda: other.vote("kiln", True), lambda: other.index.takes_job("x")):
                with pytest.raises(Unavailable, match="logical replica"):
                    write()
            admin("ALTER SUBSCRIPTION s DISABLE")
            other.vote("kiln", True)
        finally:
            admin("DROP SUBSCRIPTION s")


@pytest.fixture
def second(postgres, name):
    """The URL of another role, which has a schema of its own."""
    role = f"CREATE ROLE second LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA AUTHORIZATION second"
    postgres.sql(name, role, user="admin")
    yield postgres.url(name, "second")
    postgres.sql(name, "DROP OWNED BY second CASCADE; DROP ROLE second", user="admin")


@pytest.mark.parametrize("schema", ["public", "whyerr"])
def test_a_second_role_is_told_how_to_join(node, postgres, name, second, schema):
    if schema != "public":
        postgres.sql(name, f"CREATE SCHEMA {schema}")
    one = node("one")
    add(one, [KILN])
    for create in (True, False):
        with pytest.raises(Unavailable, match="Connect as whyerr") as raised:
            node("other", second, create=create)
    postgres.sql(name, str(raised.value).partition("run: ")[2].partition(" For a")[0], "admin")
    node("other", second).vote("kiln", True)
    assert one.votes("kiln").helpful == 1


def test_two_roles_that_start_at_once_make_one_store(node, postgres, url, name, second):
    postgres.sql(name, "CREATE SCHEMA whyerr")
    with ThreadPoolExecutor(4) as pool:
        started = [pool.submit(node, str(n), store) for n, store in enumerate([url, second] * 2)]
    assert sum(isinstance(one.exception(), Unavailable) for one in started) == 2
    assert postgres.sql(name, "SELECT 1 FROM pg_class WHERE relname = 'whyerr_head'") == [(1,)]


def test_a_url_that_names_a_schema_gets_its_own_store(node, url, second, caplog):
    one = node("one")
    add(one, [KILN])
    named = second + "?options=-csearch_path%3Dsecond"
    add(node("own", named), rows := many(1))
    assert not node("own", named).record("kiln") and not node("one").record(rows[0]["id"])
    assert "another store" not in caplog.text

    node("own", second)  # As an older whyerr left it, if it made the second store unasked.
    assert "another store, in the schema public" in caplog.text
    handle.rescue(one.index.folder.with_name("own"), url)
    assert one.record(rows[0]["id"]) and one.record("kiln")
