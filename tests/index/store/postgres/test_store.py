"""Several nodes on one PostgreSQL, in this process."""

import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from index import handle
from index.errors import Busy, Unavailable, WhyerrError
from index.provenance import ADDED, Kind, Provenance
from index.store import vectors
from index.store.postgres import history, pool
from tests.index.store.postgres.nodes import add, files, first, open_files, rows_of, upgrade
from tests.support import WordEncoder, many, record, sqlite_file, until
from whyerr import Library, Question

KILN = "kiln {n} overheated badly during the firing"
PASTE = "ERROR kiln 4 overheated badly during the firing"


@pytest.mark.parametrize("seed", range(2))
def test_any_mix_of_writes_leaves_every_copy_the_same_as_an_index_of_its_own(node, tmp_path, seed):
    rng, nodes = random.Random(seed), [node("a"), node("b"), node("c")]
    away, plain = node("away"), Library.open(tmp_path / "plain", encoder=WordEncoder())
    odd = ["", "\0", "\uffff0", "\\N\t'%s'", "é" * 4000]
    ids = [f"id{n}{odd[n % 5]}" for n in range(12)]

    def some():
        return [
            record(
                f"failure {rng.choice('abcd')} {rng.choice(odd)}",
                id=id_,
                documentation=rng.choice([None, "Why."]),
                otherCodes=rng.sample(["E1", "E2"], rng.randrange(2)),
            )
            for id_ in rng.sample(ids, rng.randrange(4))
        ]

    for _ in range(60):
        records, id_, origin = (
            some(),
            rng.choice(ids),
            rng.choice([Kind.SCAN, Kind.SEED, Kind.SYNCED, Kind.ADDED]),
        )
        kind = rng.randrange(7)
        for library in (rng.choice(nodes), plain):
            library.index.catch_up()
            fixes = (found := library.reader.record(id_)) and found.team_fixes
            if kind == 0:
                library.writer.add(records, Provenance(origin))
            elif kind == 1:
                library.writer.replace(records, Provenance(origin, "source"))
            elif kind == 2:
                library.writer.remove([id_])
            elif kind == 3:
                library.embed()
            elif kind == 4 and fixes:
                library.delete_fix(fixes[0].id)
            elif kind > 4:
                with suppress(WhyerrError):
                    library.fix("Reboot.", about=id_)
                    library.vote(id_, True)
    expected = rows_of(nodes[0])
    assert expected["vectors"] and expected["tombstones"] and expected["fixes"]
    assert [rows_of(other) for other in (*nodes[1:], away, node("new"))] == [expected] * 4
    for name in ("records", "entries", "shadowed", "entry_details", "entry_codes", "last"):
        assert rows_of(plain)[name] == expected[name]


def test_writers_at_once_skip_nothing(node):
    nodes, watcher = [node(name) for name in "abc"], node("watcher")

    def write(n):
        add(nodes[n % 3], many(3, seed=n))
        watcher.index.refresh()

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(write, range(30)))
    assert [len(rows_of(one)["records"]) for one in (*nodes, watcher)] == [90] * 4


def test_a_write_that_fails_leaves_nothing_anywhere(node):
    one = node("a")
    before = rows_of(one)
    with pytest.raises(ZeroDivisionError), one.index.store.changing():
        add(one, many(3))
        raise ZeroDivisionError
    assert rows_of(one) == before
    add(one, many(1, seed=1))
    assert len(rows_of(node("b"))["records"]) == 1


def test_a_fix_may_be_about_what_another_node_has_just_added(node, postgres, url):
    one, other = node("a"), node("b")
    one.add_records([{"id": "kiln", "repo": "a/b", "errorMessage": KILN}])
    saved = other.fix("Use the quokkawrench.", about="kiln")
    assert one.record("kiln").team_fixes and one.votes("kiln").fixes
    assert "quokkawrench" in one.ask(PASTE).answer and b"quokka" in postgres.dump(url)
    other.delete_fix(saved.id)
    assert "quokkawrench" not in one.ask(PASTE).answer and b"quokka" not in postgres.dump(url)
    assert not any(b"quokka" in data for data in files(one.index.folder).values())


def test_a_commit_waits_for_the_disk_even_where_the_default_does_not(node, postgres, url):
    one = node("a", f"{url}?options=-csynchronous_commit%3Doff")
    only_durable = "CHECK (current_setting('synchronous_commit') = 'on')"
    postgres.sql(url.rpartition("/")[2], f"ALTER TABLE whyerr_records ADD {only_durable}")
    add(one, many(1))
    assert len(rows_of(node("b"))["records"]) == 1


def test_a_read_only_node_writes_nothing(node):
    one = node("a")
    with pytest.raises(WhyerrError, match="read-only"):
        add(node("b", read_only=True), many(1))
    assert not rows_of(one)["records"]


def test_a_node_drops_its_vectors_when_another_switches_the_model(node):
    one, other = node("a"), node("b")
    add(one, many(501))
    one.embed()
    other.index.catch_up()
    other.index.update_segments()
    assert other.index.refresh().segments[1]
    vectors.use_model(one.index.store, "another/model")
    assert not other.index.refresh().has_vectors


def test_a_backup_of_a_cache_is_a_plain_index(node, tmp_path):
    add(one := node("a"), many(1))
    one.writer.back_up(tmp_path / "backup")
    db = Library.open(tmp_path / "backup").index.store.db
    assert db.value("SELECT min(rowid) FROM meta") > 0
    assert not db.value("SELECT 1 FROM sqlite_master WHERE name = 'own'")


def test_a_node_that_was_away_for_too_many_commits_fills_anew(node, monkeypatch):
    monkeypatch.setattr(history, "COMMITS_KEPT", 2)
    one, away, rows = node("a"), node("away"), many(6)
    add(one, rows[:1])
    assert first(away, rows[0]["errorMessage"]) == rows[0]["id"]
    one.remove(rows[0]["id"])
    for row in rows[1:]:
        add(one, [row])
    assert first(away, rows[1]["errorMessage"]) == rows[1]["id"]
    assert rows_of(away) == rows_of(one) and not away.index.is_ahead_of_store


@pytest.mark.parametrize("later_writes", [0, 1, 3])
def test_nodes_follow_a_restore_once_what_came_later_is_discarded(
    node, postgres, url, later_writes
):
    """Also when the new history has reached or passed the number of the lost one."""
    running, kept, lost, later = node("running"), many(1), many(600, seed=1), many(3, seed=2)
    add(running, kept)
    monday = postgres.dump(url)
    add(running, lost)
    assert first(running, lost[0]["errorMessage"]) == lost[0]["id"]
    node("stopped").close()
    postgres.restore(url, monday)
    new = node("new")
    for row in later[:later_writes]:
        add(new, [row])
    assert first(running, lost[0]["errorMessage"]) == lost[0]["id"]
    assert running.index.is_ahead_of_store
    handle.rescue(running.index.folder, url, discard=True)
    for one in (running, node("stopped")):
        assert first(one, lost[0]["errorMessage"]) is None
        for row in kept + later[:later_writes]:
            assert first(one, row["errorMessage"]) == row["id"]
        assert rows_of(one) == rows_of(new)


def test_no_node_takes_a_restore_that_is_half_done(node, postgres, url, tmp_path):
    running, rows, name = node("running"), many(2), url.rpartition("/")[2]
    add(running, rows[:1])
    monday = postgres.dump(url)
    add(running, rows[1:])
    postgres.empty(url)
    with pytest.raises(Unavailable, match="is empty"):
        add(running, many(1, seed=1))
    node("running").writer.back_up(tmp_path / "rescued")
    assert Library.open(tmp_path / "rescued").reader.lookup.counts()[0] == 2

    start, rows_of_records, end = monday[monday.index(b"CREATE TABLE") :].partition(
        b"COPY public.whyerr_records"
    )
    postgres.restore(url, start)
    assert first(running, rows[1]["errorMessage"]) == rows[1]["id"]
    with pytest.raises(Unavailable, match="being restored"):
        node("new")
    postgres.restore(url, rows_of_records + end.partition(b"\\unrestrict")[0])
    assert [first(running, row["errorMessage"]) for row in rows] == [row["id"] for row in rows]
    assert running.index.is_ahead_of_store and node("new").reader.lookup.counts()[0] == 1

    postgres.sql(name, "INSERT INTO whyerr_head SELECT * FROM whyerr_head")
    with pytest.raises(Unavailable, match="on top of another"):
        node("newer")


def test_nodes_that_start_at_once_make_one_store(node):
    with ThreadPoolExecutor(6) as threads:
        nodes = list(threads.map(node, "abcdef"))
    add(nodes[0], many(1))
    assert [len(rows_of(one)["records"]) for one in nodes] == [1] * 6


@pytest.mark.parametrize("mishap", ["deleted", "damaged"])
def test_a_cache_that_is_lost_is_filled_again_without_embedding(node, mishap):
    one, rows, encoder = node("a"), many(5), WordEncoder()
    add(one, rows)
    one.embed()
    other = node("b", encoder=encoder)
    assert first(other, rows[0]["errorMessage"]) == rows[0]["id"]
    if mishap == "deleted":
        shutil.rmtree(other.index.folder)
        with ThreadPoolExecutor(1) as threads:  # A thread that has no connection to the lost file.
            answer = threads.submit(
                other.answer, Question(question=rows[0]["errorMessage"])
            ).result()
        assert answer.matches[0].id == rows[0]["id"]
    else:
        other.close()
        sqlite_file(other.index.folder).write_bytes(b"")
        other = node("b", encoder=encoder)
    other.vote(rows[0]["id"], True)
    assert first(other, rows[1]["errorMessage"]) == rows[1]["id"]
    assert other.reader.lookup.counts() == (5, 5) and other.embed() == 0 and not encoder.documents
    assert rows_of(one) == rows_of(other)


class SlowEncoder(WordEncoder):
    def __init__(self, gate):
        super().__init__()
        self.gate = gate

    def encode(self, texts, role):
        vectors = super().encode(texts, role)
        assert self.gate.wait(30)
        return vectors


def test_nodes_share_the_embedding_and_do_each_text_once(node, monkeypatch):
    monkeypatch.setattr("index.embedding.backfill._CHARACTERS_PER_BATCH", 1000)
    gate = threading.Event()
    encoders = [SlowEncoder(gate) for _ in range(3)]
    nodes = [node(str(n), encoder=encoder) for n, encoder in enumerate(encoders)]
    rows = many(700)
    add(
        nodes[0],
        rows
        + [row | {"id": f"duplicate{n}", "severity": "info"} for n, row in enumerate(rows[::9])],
    )
    with ThreadPoolExecutor(3) as threads:
        done = [threads.submit(one.embed) for one in nodes]
        until(lambda: all(encoder.documents for encoder in encoders))
        gate.set()
        assert all(future.result() for future in done)
    texts = [text for encoder in encoders for text in encoder.documents]
    assert len(texts) == len(set(texts)) == 700
    assert [one.reader.count_unembedded() for one in nodes] == [0] * 3


def test_a_job_stays_with_a_node_that_lives_and_passes_from_one_that_dies(node, monkeypatch):
    monkeypatch.setattr(history, "LEASE_SECONDS", 1)
    one, other = node("a"), node("b")
    assert one.index.takes_job("sync")
    time.sleep(1.5)
    assert one.index.takes_job("sync") and not other.index.takes_job("sync")
    with one.index.store.db._jobs._lock:  # It renews no more.
        until(lambda: other.index.takes_job("sync"))
    assert not one.index.takes_job("sync")


def test_one_node_applies_new_rules_and_an_older_one_only_reads(node, monkeypatch):
    older, rows = node("older"), many(3)
    add(older, rows)
    assert older.index.takes_job("migration")
    with monkeypatch.context() as newer:
        upgrade(newer)
        assert node("second").index.store.has_old_rules()
        older.index.drop_job("migration")
        assert not node("third").index.store.has_old_rules()
    assert first(older, rows[0]["errorMessage"]) == rows[0]["id"]
    with pytest.raises(Unavailable, match="Upgrade this node"):
        add(older, many(1, seed=1))


def test_after_a_purge_no_node_holds_a_trace_of_what_was_replaced(node, tmp_path):
    one, rows = node("one"), many(600, documentation="Log in with swordfish.")
    add(one, rows)
    nodes = [one, node("other"), node("other")]  # The last two are processes of one node.
    node("stopped").index.refresh()
    for library in nodes:
        library.index.refresh()
    store = one.index.store
    add(one, [row | {"documentation": "Log in."} for row in rows])
    store.db.purge()
    store.add([record("the kiln is too hot to open", id="kiln")], ADDED)  # It still writes.
    assert any(b"swordfish" in data for data in files(tmp_path / "stopped").values())

    node("stopped").close()
    for library in nodes:
        assert first(library, "the kiln is too hot to open") == "kiln"
        assert not library.index.is_ahead_of_store
        library.vote("kiln", True)
    assert not any(b"swordfish" in data for data in files(tmp_path).values())
    copies = set(tmp_path.glob("*/copy-*"))
    assert rows_of(nodes[1]) == rows_of(node("stopped")) == rows_of(one)
    assert set(tmp_path.glob("*/copy-*")) == copies  # Each has filled one, once.


def test_closing_leaves_nothing_open_after_a_switch_of_copies(node, postgres, url):
    one = node("a")
    add(one, many(2))
    assert one.index.takes_job("sync")
    old = one.index.store
    with ThreadPoolExecutor(1) as threads:
        threads.submit(one.ask, PASTE).result()
        old.db.purge()
        one.ask(PASTE)
        assert one.index.store is not old
        one.close()
        assert not open_files(one.index.folder)
    others = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'whyerr' AND datname = "
    until(lambda: not postgres.sql(url.rpartition("/")[2], f"{others} current_database()"))
    assert node("b").index.takes_job("sync")


def test_a_slow_writer_keeps_its_turn_and_the_next_is_told(node, monkeypatch):
    monkeypatch.setattr(history, "LEASE_SECONDS", 1)
    slow, other = node("slow"), node("other", timeout=1.5)
    with slow.index.store.changing():
        with pytest.raises(Busy, match="Another process"):
            add(other, many(1, seed=1))
        add(slow, many(1))
    assert len(rows_of(other)["records"]) == 1


@pytest.mark.parametrize("how", ["down", "frozen"])
def test_without_postgresql_a_node_answers_and_restarts(node, postgres, how, monkeypatch, caplog):
    monkeypatch.setattr(pool.Connection, "timeout", 1)
    url = postgres.new_database() + "?connect_timeout=2"
    one, other, rows = node("a", url), node("b", url), many(2)
    add(one, rows[:1])
    with getattr(postgres, how)():
        for _ in range(2):
            with pytest.raises(Unavailable, match=r"127\.0\.0\.1"):
                one.fix("Reboot.", about=rows[0]["id"])
        one.note_gaps(Question(question=PASTE), one.ask(PASTE))
        restarted = node("a", url)
        for library in (one, restarted):
            assert first(library, rows[0]["errorMessage"]) == rows[0]["id"]
            assert library.index.store_lag > 0.01
        assert "answers come from the cache" in caplog.text
    add(other, rows[1:])
    until(lambda: first(restarted, rows[1]["errorMessage"]) == rows[1]["id"])
    until(lambda: [gap.count for gap in other.gaps()] == [1])


def test_a_folder_that_is_not_this_stores_cache_is_refused_untouched(node, postgres, tmp_path):
    node("cache").close()
    with Library.open(tmp_path / "real") as real:
        add(real, many(1))
    before, empty, used = files(tmp_path), postgres.new_database(), postgres.new_database()
    with pytest.raises(WhyerrError, match="holds an index"):
        node("real", empty)
    with pytest.raises(WhyerrError, match="cache of a PostgreSQL store"):
        Library.open(tmp_path / "cache")
    with pytest.raises(WhyerrError, match="another store"):
        node("cache", empty)
    with pytest.raises(Unavailable):
        node("cache", postgres.url("no_such_database"))
    assert files(tmp_path) == before and b"whyerr_" not in postgres.dump(empty)
    node("elsewhere", used)
    with pytest.raises(WhyerrError, match="another store"):
        node("cache", used)


def test_a_database_that_cannot_hold_every_character_is_refused(node, postgres):
    with pytest.raises(WhyerrError, match="--encoding UTF8"):
        node("a", postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda url: url.replace("%2F", "/"),
        lambda url: url.replace("%40", "@"),
        lambda url: url.replace("%2F", "%zz"),
        lambda url: url.replace("%2F", " "),
        lambda url: url.replace("%2F", "x"),
        lambda url: url.replace("postgresql", "mysql"),
        lambda url: url + "?no_such_option=1",
        lambda url: url + "_missing",
    ],
)
def test_no_error_tells_the_password(node, url, spoil, tmp_path):
    with pytest.raises(WhyerrError, match="--store") as raised:
        node("a", spoil(url))
    assert "s3cr3t" not in str(raised.value) and "hunter" not in str(raised.value)
    assert raised.value.__cause__ is None and not (tmp_path / "a").exists()


def test_an_error_is_the_same_when_the_password_is_a_word_in_it(node, postgres):
    def error(password):
        with pytest.raises(Unavailable, match='failed for user "whyerr"') as raised:
            node("a", f"postgresql://whyerr:{password}@127.0.0.1:{postgres.port}/whyerr")
        return str(raised.value)

    assert len(set(map(error, ["xyzzy", "whyerr", "password", "127.0.0.1", "e"]))) == 1


def test_everything_works_through_pgbouncer(node, postgres, url):
    with postgres.bounced(url) as bounced:
        one, other = node("a", bounced), node("b", bounced)
        for n in range(8):  # More often than it takes psycopg to prepare a statement.
            add(one, many(2, seed=n))
            assert other.embed() == 2
        saved = one.fix("Let it cool.", error=PASTE)
        assert first(other, PASTE) == saved.record_id
    assert rows_of(node("a", url)) == rows_of(node("direct"))
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT text FROM whyerr_fixes").fetchall() == [("Let it cool.",)]
