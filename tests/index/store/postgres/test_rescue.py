"""Nodes that are ahead of a store which was restored or emptied, and putting their writes back."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from index import handle
from index.errors import Unavailable, WhyerrError
from index.provenance import ADDED, Kind, Provenance
from index.store import vectors
from index.store.postgres import history, timestamps
from index.text import RULES_VERSION
from tests.index.store.postgres.nodes import add, files, first, rows_of, upgrade
from tests.support import RPC, WordEncoder, many, record, sqlite_file

KILN = {"id": "kiln", "repo": "a/b", "errorMessage": "the kiln is too hot to open"}


@pytest.fixture
def rescue(tmp_path, url):
    return lambda name, store=url, **more: handle.rescue(tmp_path / name, store, **more)


def texts(library, id_="kiln"):
    library.index.refresh()
    return sorted(fix.text for fix in library.record(id_).team_fixes)


def is_ahead(library):
    library.index.refresh()
    return library.index.is_ahead_of_store


def exported(library):
    library.index.refresh()
    return list(library.reader.export())


def test_a_node_that_is_ahead_keeps_its_copy_and_takes_no_writes(
    node, postgres, url, rescue, caplog
):
    one = node("one")
    add(one, [KILN])
    monday = postgres.dump(url)
    one.fix("Let it cool.", about="kiln")
    assert one.index.takes_job("sync")
    tuesday = postgres.dump(url)
    postgres.restore(url, monday)
    for library in (one, node("one"), node("one", read_only=True)):
        assert is_ahead(library) and "Let it cool." in library.ask(KILN["errorMessage"]).answer
    assert f"whyerr rescue --index {one.index.folder}" in caplog.text
    assert "elete" not in caplog.text
    for write in (lambda: add(one, many(1)), lambda: one.index.takes_job("sync")):
        with pytest.raises(Unavailable, match="whyerr rescue"):
            write()
    with postgres.down():
        assert is_ahead(node("one"))

    postgres.restore(url, tuesday)  # With the right dump, there is nothing to rescue.
    assert not is_ahead(one) and rescue("one") is None
    one.fix("Or wait.", about="kiln")
    assert texts(node("new")) == ["Let it cool.", "Or wait."]


class Team:
    """Writes at random on any node, and knows what must be left of it all."""

    def __init__(self, rng):
        self.rng, self._numbers = rng, itertools.count()
        self.records, self.fixes, self.votes = {}, set(), {}

    def write(self, library, times):
        for _ in range(times):
            library.index.refresh()
            self._write(library, self.rng.choice(["a", "b\0", "é", "d"]), self.rng.randrange(9))

    def _write(self, library, id_, kind):
        rng, text, found = self.rng, f"Step {next(self._numbers)}.", library.record(id_)
        fix = rng.choice(found.team_fixes) if found and found.team_fixes else None
        if kind == 0 or not found:
            add(library, [KILN | {"id": id_, "documentation": text}])
            self.records[id_] = text
        elif kind == 1 and found.source != "team":
            library.remove(id_)
            self.records.pop(id_, None)
        elif kind < 4 or not fix:
            library.fix(text, about=id_)
            self.fixes.add((id_, text))
        elif kind == 4:
            library.edit_fix(fix.id, text)
            self.fixes = self.fixes - {(id_, fix.text)} | {(id_, text)}
        elif kind == 5:
            library.delete_fix(fix.id)
            self.fixes.discard((id_, fix.text))
        else:  # There and back, as a vote that changes nothing is no write.
            voter, last = rng.choice("xy"), rng.random() < 0.5
            for helpful in (not last, last):
                library.vote(id_, helpful, fix_id=fix.id, voter=voter)
            self.votes.setdefault(fix.text, {})[voter] = last

    def check(self, library):
        library.index.refresh()
        found = [one for id_ in ("a", "b\0", "é", "d") if (one := library.record(id_))]
        assert {r.id: r.documentation for r in found if r.source != "team"} == self.records
        assert {(r.id, fix.text) for r in found for fix in r.team_fixes} == self.fixes
        assert all(r.team_fixes for r in found if r.source == "team")
        for one in found:
            for fix in one.team_fixes:
                count, cast = library.votes(one.id).fixes[fix.id], self.votes.get(fix.text, {})
                assert (count.helpful, count.unhelpful) == (
                    sum(cast.values()),
                    len(cast) - sum(cast.values()),
                )
        before = rows_of(library)
        with library.index.store.changing():  # Each has the entry that it would be given.
            for one in found:
                library.index.store.reindex_fixes(one.id)
        assert rows_of(library) == before


@pytest.mark.parametrize(
    ("seed", "mishap", "order"),
    [
        (0, "restored", ["early", "late", "last"]),
        (1, "restored", ["late", "early", "last"]),
        (2, "restored", ["last"]),
        (3, "restored", "at once"),
        (4, "emptied", ["early", "last", "late"]),
        (5, "emptied", "at once"),
    ],
)
def test_a_rescue_loses_neither_sides_writes_and_brings_back_nothing_erased(
    node, postgres, url, rescue, seed, mishap, order
):
    team, writer, names = Team(random.Random(seed)), node("last"), ["early", "late", "last"]
    team.write(writer, 14)
    monday = postgres.dump(url)
    for name in names:
        team.write(writer, 7)
        node(name).close()
    postgres.restore(url, monday) if mishap == "restored" else postgres.empty(url)
    new = node("new")
    team.write(new, 14)
    nodes = [node("early"), node("late"), writer]
    assert all(map(is_ahead, nodes))

    if order == "at once":
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(rescue, names))
    else:
        for count, name in enumerate(order, 1):
            rescue(name)
            furthest = max(map(names.index, order[:count]))
            assert list(map(is_ahead, nodes)) == [place > furthest for place in range(3)]
    team.check(new)
    assert not any(map(is_ahead, nodes)) and not any(map(rescue, names))
    team.write(writer, 1)
    assert [rows_of(one) for one in nodes] == [rows_of(new)] * 3


def test_what_both_sides_did_to_one_fix_is_kept_with_its_votes(node, postgres, url, rescue):
    one = node("one")
    add(one, [KILN])
    edited, erased = (one.fix(text, about="kiln").id for text in ("Wait.", "Ask quokkawrench."))
    monday = postgres.dump(url)
    one.edit_fix(edited, "Wait an hour.")
    one.delete_fix(erased)
    one.vote("kiln", True, fix_id=edited, voter="ann")
    one.vote("kiln", True, fix_id=one.fix("Fan it.", about="kiln").id, voter="ann")
    one.vote("kiln", True, voter="ann")
    postgres.restore(url, monday)
    new = node("new")
    new.edit_fix(edited, "Wait with password=hunter2x9.", as_typed=True)
    new.vote("kiln", False, fix_id=edited, voter="bob")
    new.vote("kiln", True, fix_id=new.fix("Fan it.", about="kiln").id, voter="bob")
    new.vote("kiln", True, voter="bob")

    assert rescue("one") == {"fixes": 2, "votes": 3, "removals": 1}
    assert texts(one) == ["Fan it.", "Wait an hour.", "Wait with password=hunter2x9."]
    fan, ours, theirs = sorted(one.record("kiln").team_fixes, key=lambda fix: fix.text)
    assert theirs.as_typed and not ours.as_typed
    one.vote("kiln", True, fix_id=theirs.id, voter="bob")  # He still counts once.
    votes = new.votes("kiln")
    counts = [votes, *(votes.fixes[fix.id] for fix in (fan, ours, theirs))]
    assert [(c.helpful, c.unhelpful) for c in counts] == [(2, 0), (2, 0), (1, 0), (1, 0)]
    assert texts(new) == texts(one) and b"quokka" not in postgres.dump(url)
    assert not any(b"quokka" in data for data in files(one.index.folder.parent).values())


def test_a_rescue_brings_sources_vectors_gaps_and_settings(node, postgres, url, rescue, site):
    one, rows = node("one"), many(3, "acme/web")
    document = [record("the hopper is empty", id=id_) for id_ in ("old-title", "new-title")]
    one.writer.replace(document[:1], Provenance(Kind.ADDED, "document"))
    moved = one.fix("Fill it.", about="old-title").id
    one.writer.team.count_gaps({"login swordfish failed": 1, "flange came loose": 1})
    monday = postgres.dump(url)
    site.publish({"acme/web": rows})
    one.sync(site.url)
    add(one, [rows[0] | {"documentation": "Ours."}])
    one.writer.replace(document[1:], Provenance(Kind.ADDED, "document"))
    one.dismiss_gap("login swordfish failed")
    one.writer.team.count_gaps({"flange came loose": 2})
    one.embed()
    postgres.restore(url, monday)
    encoder = WordEncoder()
    new = node("new", encoder=encoder)
    new.vote("old-title", True, fix_id=moved)
    new.writer.team.count_gaps({"login swordfish failed": 1, "belt slipped off": 1})

    rescue("one")
    assert texts(new, "new-title") == ["Fill it."] and not new.record("old-title")
    assert new.votes("new-title").fixes[moved].helpful == 1
    assert [gap[:2] for gap in new.writer.team.gaps()] == [
        ("flange came loose", 3),
        ("belt slipped off", 1),
    ]
    assert new.reader.lookup.counts() == (4, 4) and not encoder.documents
    assert new.reader.setting("dataset_version") and b"swordfish" not in postgres.dump(url)
    assert not new.sync(None).fetched
    new.writer.replace([], Provenance(Kind.ADDED, "added"))  # The synced one was kept under it.
    assert new.record(rows[0]["id"]).source == "errlookup"


@pytest.mark.parametrize("address", ["same", "new"])
def test_a_fresh_store_is_no_obstacle(node, postgres, url, rescue, address):
    one = node("one")
    vectors.use_model(one.index.store, "our/model")
    add(one, [KILN])
    one.vote("kiln", True, fix_id=one.fix("Let it cool.", about="kiln").id)
    node("stopped").close()
    before = exported(one)
    postgres.empty(url)
    store = url if address == "same" else postgres.new_database()
    fresh = node("fresh", store)
    fresh.prepare(handbook=False)
    fresh.embed()
    fresh.fix("Restart it.", about=RPC)
    if address == "same":
        assert is_ahead(one) and texts(node("stopped")) == ["Let it cool."]
    else:
        for attempt in (lambda: node("one", store), lambda: rescue("one", store, discard=True)):
            with pytest.raises(WhyerrError, match=r"another store.*whyerr rescue"):
                attempt()

    rescue("one", store)
    for library in (fresh, node("one", store), node("stopped", store)):
        assert set(before) < set(exported(library)) and texts(library, RPC) == ["Restart it."]
        assert library.reader.model == "our/model" and not is_ahead(library)


def test_a_node_is_still_ahead_when_the_store_has_forgotten_where_they_parted(
    node, postgres, url, rescue, monkeypatch
):
    monkeypatch.setattr(history, "COMMITS_KEPT", 2)
    one = node("one")
    add(one, [KILN])
    node("behind").close()
    monday = postgres.dump(url)
    one.fix("Let it cool.", about="kiln")
    one.close()
    postgres.restore(url, monday)
    new = node("new")
    for row in many(5):
        add(new, [row])
    assert is_ahead(node("one")) and not is_ahead(node("behind"))
    rescue("one")
    assert texts(new) == ["Let it cool."]


def test_one_rescue_does_not_pass_for_another(node, postgres, url, rescue):
    one = node("one")
    add(one, [KILN])
    monday = postgres.dump(url)
    for row in many(4):
        add(one, [row])
    postgres.restore(url, monday)
    other = node("other")
    other.fix("Let it cool.", about="kiln")
    postgres.restore(url, monday)
    rescue("one")
    assert is_ahead(other)  # Though it has fewer commits than the node that was rescued.
    rescue("other")
    assert texts(one) == ["Let it cool."] and one.reader.lookup.counts()[0] == 5

    for dump in (postgres.dump(url), monday):  # The second undoes the rescues too.
        one.writer.team.count_gaps({"flange came loose": 1})
        postgres.restore(url, dump)
        assert is_ahead(one)
        rescue("one")
        assert texts(one) == ["Let it cool."] and one.gaps()


def test_writes_of_an_older_whyerr_are_put_back_too(node, postgres, url, rescue):
    """It kept no timestamps."""
    one = node("one")
    with one.index.store.db.without_timestamps():
        add(one, [KILN])
        saved = one.fix("Wait.", about="kiln")
        monday = postgres.dump(url)
        for name, text in (("early", "Wait a bit."), ("late", "Wait an hour.")):
            add(one, [KILN | {"documentation": text}])
            one.edit_fix(saved.id, text)
            node(name).close()
    postgres.restore(url, monday)
    new = node("new")
    new.fix("Fan it.", about="kiln")
    new.index.store.db.purge()
    for name in ("early", "late"):
        assert is_ahead(node(name)) and rescue(name)
    assert texts(new) == ["Fan it.", "Wait an hour."] and not is_ahead(one)
    assert new.record("kiln").documentation == "Wait an hour."


def test_a_migration_of_the_restored_store_outdates_no_write(
    node, postgres, url, rescue, monkeypatch
):
    one = node("one")
    add(one, [KILN])
    monday = postgres.dump(url)
    add(one, [KILN | {"documentation": "Log in with swordfish."}])
    postgres.restore(url, monday)

    def derive_again(store):
        found = store._stored("kiln")
        text = (found.documentation or "Nothing.").replace("swordfish", "***")
        store.add([found.model_copy(update={"documentation": text})], ADDED)
        store.db.purge()
        store.set_setting("rules", RULES_VERSION + 1)

    upgrade(monkeypatch)
    monkeypatch.setattr("index.handle.derive_again", derive_again)
    assert node("new").record("kiln").documentation == "Nothing."
    rescue("one")
    assert node("one").record("kiln").documentation == "Log in with ***."
    assert not any(b"swordfish" in data for data in files(one.index.folder).values())


def test_a_change_outdates_what_it_replaced_even_if_its_clock_is_behind(
    node, postgres, url, rescue, monkeypatch
):
    add(one := node("one"), [KILN])
    monday = postgres.dump(url)
    monkeypatch.setattr(timestamps, "time", SimpleNamespace(time_ns=lambda: 10**9))
    add(one, [KILN | {"documentation": "Edited in 1970."}])
    postgres.restore(url, monday)
    rescue("one")
    assert node("new").record("kiln").documentation == "Edited in 1970."


def test_an_older_whyerr_does_not_rescue_the_copy_of_a_newer(
    node, postgres, url, rescue, monkeypatch
):
    node("one").close()
    monday = postgres.dump(url)
    with monkeypatch.context() as newer:
        upgrade(newer)
        add(node("one"), [KILN])
    postgres.restore(url, monday)
    with pytest.raises(Unavailable, match="Upgrade this node"):
        rescue("one")


def test_a_rescue_that_fails_changes_nothing(node, postgres, url, rescue):
    one, name = node("one"), url.rpartition("/")[2]
    monday = postgres.dump(url)
    add(one, [KILN])
    one.fix("Let it cool.", about="kiln")
    postgres.restore(url, monday)
    postgres.sql(name, "ALTER TABLE whyerr_fixes ADD CONSTRAINT never CHECK (false)")
    with pytest.raises(Unavailable, match="never"):
        rescue("one")
    assert is_ahead(node("one")) and not exported(node("new"))
    postgres.sql(name, "ALTER TABLE whyerr_fixes DROP CONSTRAINT never")
    rescue("one")
    assert texts(node("new")) == ["Let it cool."]


def test_a_damaged_copy_that_was_ahead_is_left_as_it_is(node, postgres, url):
    one = node("one")
    monday = postgres.dump(url)
    add(one, [KILN])
    postgres.restore(url, monday)
    assert is_ahead(one)
    one.close()
    with (file := sqlite_file(one.index.folder)).open("r+b") as stream:
        stream.write(bytes(16))
    before = file.read_bytes()
    with pytest.raises(WhyerrError, match="may hold writes"):
        node("one")
    assert sqlite_file(one.index.folder).read_bytes() == before


def test_a_node_that_is_to_fill_anew_looks_again_first(node, postgres, url):
    one = node("one")
    add(one, many(1))
    monday = postgres.dump(url)
    add(one, [KILN])
    one.index.store.db.purge()
    postgres.restore(url, monday)
    with pytest.raises(Unavailable, match="ahead"):
        one.index.store.db.reopened()
    assert is_ahead(one) and first(node("one"), KILN["errorMessage"]) == "kiln"


def test_a_confirmation_stays_with_the_text_that_it_was_for(node, postgres, url, rescue):
    one = node("one")
    add(one, [KILN])
    same, ours, theirs = (one.fix(text, about="kiln", agent=True).id for text in "ABC")
    monday = postgres.dump(url)
    one.edit_fix(ours, "B, reworded")
    for id_ in (same, ours, theirs):
        one.confirm_fix(id_, by="ops")
    one.fix("D", about="kiln", agent=True)
    postgres.restore(url, monday)
    new = node("new")
    new.edit_fix(theirs, "C, reworded")
    new.confirm_fix(ours, by="dev")
    new.confirm_fix(new.fix("D", about="kiln", agent=True).id, by="dev")

    rescue("one")
    assert exported(one) == exported(new)
    assert {fix.text: fix.confirmed_by for fix in new.record("kiln").team_fixes} == {
        "A": "ops",
        "B, reworded": "ops",
        "C, reworded": None,
        "D": "dev",
    }
