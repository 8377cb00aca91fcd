"""The handbook as it ships. scripts/check-handbook runs its reproductions."""

import json
import os
import re
import subprocess
from collections import Counter

import numpy as np
import pytest

import whyerr
from index.provenance import ADDED
from index.searched_text import full_text
from index.text.template import wording
from tests.support import ROOT, record
from whyerr.ingest import handbook
from whyerr.library import Library

PASTES = ROOT / "tests/fixtures/cases/pastes"


@pytest.fixture(scope="module")
def entries():
    return list(handbook.read_handbook())


@pytest.fixture(scope="module")
def library(tmp_path_factory, encoder):
    library = whyerr.open(tmp_path_factory.mktemp("handbook"))
    library.prepare()
    return library


def test_every_record_is_whole(entries):
    written = sum(f.read_text().count("\n### Symptom\n") for f in handbook.FOLDER.glob("*.md"))
    assert len({entry.record.id for entry in entries}) == written >= 450
    for one, _ in entries:
        assert one.title and one.documentation and one.trigger_scenarios and one.common_situations
        assert one.solutions and one.url.startswith("https://"), one.title
        assert "needs=" not in one.to_json()


def test_no_wording_stands_in_two_entries(entries):
    counts = Counter(
        text
        for one, _ in entries
        for text in set(map(wording, [one.error_message, *one.other_messages]))
    )
    assert [text for text, count in counts.items() if count > 1] == []


def test_reproduced_is_said_of_just_the_reproductions_that_passed_as_they_stand(entries):
    """After an edit, run `scripts/check-handbook --record`."""
    digests = {handbook.digest_of(steps) for _, steps in entries if steps}
    assert digests == json.loads(handbook.REPRODUCED_FILE.read_text()).keys()
    assert len(digests) >= 300
    assert all(bool(one.reproduced_with) == bool(steps) for one, steps in entries)


def test_a_new_index_needs_no_embedding_and_the_shipped_vectors_are_the_models(
    library, entries, encoder
):
    assert library.reader.count_unembedded() == 3  # The seeds.
    snapshot = library.index.refresh()
    for one, _ in entries[::200]:
        vector, number = (
            encoder.encode([full_text(one)], "document")[0],
            library.reader.lookup.entry_of(one.id),
        )
        assert np.isclose(snapshot.cosines(vector, [number])[number], 1, atol=0.02)


@pytest.mark.parametrize(
    "name",
    sorted(
        p.stem
        for p in PASTES.iterdir()
        if not p.stem.startswith(("own-", "ci-")) or p.stem == "own-chain"
    ),
)
def test_everyday_failures_have_a_fix(library, name):
    answer = library.ask((PASTES / f"{name}.txt").read_text())
    assert (answer.verdict, answer.matches[0].source) == ("answered", "handbook")
    assert "What to do" in answer.answer and "model-written" in answer.answer
    subjects = {"sa": "sqlalchemy|sqlite", "json": "python", "httpx": "requests|python", "jinja": "flask", "node": "node|javascript", "pandas": "pandas|python", "tar": "shell"}  # fmt: skip
    kind = name.partition("-")[0]
    expected = subjects.get(kind, kind if kind in handbook.subjects() else "python")
    assert re.fullmatch(f"handbook/(?:{expected})", answer.matches[0].repo)


@pytest.mark.parametrize("name", ["own-bare", "own-class", "own-ledger"])
def test_a_projects_own_errors_are_not_taken_for_everyday_ones(library, name):
    answer = library.ask((PASTES / f"{name}.txt").read_text())
    assert answer.verdict != "answered"


def test_an_answer_says_what_it_was_reproduced_with_only_where_it_was(library):
    port = library.ask((PASTES / "node-addr.txt").read_text())
    assert re.search(r"reproduced and fixed with Node \d+", port.answer)
    assert "`lsof -i :44403`" in port.answer
    pod = library.ask(
        "NAME   READY   STATUS             RESTARTS\nweb-0  0/1     ImagePullBackOff   0"
    )
    assert (pod.verdict, pod.matches[0].repo) == ("answered", "handbook/kubernetes")
    assert "reproduced" not in pod.answer


def test_only_an_index_that_has_the_handbook_gets_a_newer_one(tmp_path, monkeypatch):
    monkeypatch.setattr(handbook, "FOLDER", tmp_path)
    text = (PASTES.parents[3] / "handbook/dns.md").read_text()
    (tmp_path / "dns.md").write_text(text)
    with_it, without, filled = (Library.open(tmp_path / name) for name in "abc")
    with_it.prepare()
    without.prepare(handbook=False)
    filled.writer.add([record("ours")], ADDED)
    before = with_it.reader.lookup.repo_sizes()["handbook/dns"]
    (tmp_path / "dns.md").write_text(text[: text.rindex("\n## ")])
    for library in (with_it, without, filled):
        library.prepare()
    assert with_it.reader.lookup.repo_sizes()["handbook/dns"] == before - 1
    assert not without.reader.has_handbook and not filled.reader.has_handbook


CODE = re.compile(r"(`+)(.+?)\1", re.DOTALL)
DESTRUCTIVE = re.compile(
    "|".join(
        [
            # Files and processes.
            r"(?<![\w-])(?<!git )rm\b| -delete\b|\brmtree\b|\bos\.replace\(|dirs_exist_ok",
            r"(?<!-)(?<!git )\b(?:mv|cp) (?!-\w*[inb])(?!\S+ \S+\.new\b)",
            r"\bln -\w*f|\bsed -i ''|\btar .*-x(?!k)|\btee (?!-a)",
            r"(?:\s>|\bcurl (?!.*-C -)[^|]*-o) (?!NEW_|\S+\.new\b|/dev/null)(?:[A-Z]{3}|[a-z_~]*[./])",
            r"\b(?:chown|chmod|restorecon) -R|-exec chown|\bkill -(?:9|KILL)|\bfsck\b|--vacuum",
            # Git.
            r"\bgit (?:reset|restore|checkout (?:-f|--|\.)|clean -\w*f|branch -[DM]|lfs migrate)",
            r"\bgit (?:stash (?:drop|clear)|rm(?!.* --cached).* -f|push.* (?:-f|--force))|--abort",
            r"(?<!-)\bprune\b(?! --dry-run)|--prune",
            # Databases and their migrations.
            r"\b(?:DROP \w|DELETE FROM|TRUNCATE|REPLACE|ON DELETE CASCADE|(?:DO|KEY) UPDATE)",
            r"\bALTER .* TYPE .* USING|\b(?:KILL|pg_terminate_backend|dropdb)\b|\.backup\b",
            r"\b(?:DEL|UNLINK|RENAME|EXPIRE|FLUSHALL|FLUSHDB)\b|allkeys-|\bmysql .* < ",
            r"--fake|\balembic (?:stamp|downgrade)|manage\.py flush",
            # Containers, packages and builds.
            r"\bdocker (?:rmi|stop|push|compose down)|\bhelm (?:uninstall|rollback|upgrade)",
            r"\bkubectl (?:delete(?!.*--cascade=orphan)|replace|drain)",
            r"\bapt(?:-get)? (?:remove|purge|autoremove|-f install(?! --no-remove))",
            r"--clear\b|--fresh|--ignore-installed|\b(?:go mod|cargo) vendor|\bgradle wrapper",
        ]
    )
)
# What happens to the data. An order, such as "Delete it", tells nothing of that.
LOSS = re.compile(
    r"\b(?:loses?|lost|destroys|deletes|discards|drops|empties|overwrites|can (?:overwrite|damage)"
    r"|rolls back|skips|skipped|can(?:not|'t) be (?:undone|recovered))\b"
)
TYPED_SECRET = re.compile(r"(?:[-.](?:password|token)[= ]|requirepass |redis-cli.* -a )[A-Z]{4}")


def commands_in(step):
    return [code for _, code in CODE.findall(step)]


def hazards(steps):
    found = []
    for number, step in enumerate(steps, 1):
        commands = commands_in(step)
        if any(map(DESTRUCTIVE.search, commands)):
            if number == 1:
                found.append("step 1 is destructive")
            if not LOSS.search(CODE.sub("", step)):
                found.append(f"step {number} doesn't say what it loses")
        if any(map(TYPED_SECRET.search, commands)):
            found.append(f"step {number} has a secret typed into it")
    return found


def test_no_destructive_step_comes_first_or_is_silent_about_its_loss(entries):
    found = {(one.repo, one.title): hazards(one.solutions) for one, _ in entries}
    assert {entry: faults for entry, faults in found.items() if faults} == {}


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf FOLDER",
        "mv OLD NEW",
        "cp -r SOURCE TARGET",
        "pip freeze > requirements.txt",
        "sudo chown -R USER PATH",
        "kill -9 PID",
        "git reset --hard origin/BRANCH",
        "git checkout -- FILE",
        "git push origin BRANCH --force",
        "DROP TABLE NAME;",
        "redis-cli RENAME KEY NEW_KEY",
        "python manage.py migrate --fake",
        "docker volume prune",
        "docker compose down -v",
        "kubectl delete pvc NAME",
    ],
)
def test_a_destructive_step_passes_only_after_a_safe_one_and_with_its_loss(command):
    look, silent = "Look: `ls -l PATH`", ["step 2 doesn't say what it loses"]
    assert hazards([look, f"Delete it with `{command}`."]) == silent
    assert hazards([look, f"Run:\n```sh\ncd lost\n{command}\n```"]) == silent
    assert hazards([f"Run `{command}`, which loses the data."]) == ["step 1 is destructive"]
    assert hazards([look, f"Run `{command}`, which loses the data."]) == []


@pytest.mark.parametrize(
    "command",
    ["docker login --password TOKEN", "redis-cli -a PASSWORD", "datasource.password=PASSWORD"],
)
def test_a_step_may_not_have_a_secret_typed_into_it(command):
    assert hazards([f"Use `{command}`."]) == ["step 1 has a secret typed into it"]


def steps_for(library, paste):
    answer = library.ask(paste)
    assert (answer.verdict, answer.matches[0].source) == ("answered", "handbook")
    return [block.text for block in answer.blocks if block.kind == "step"]


@pytest.fixture
def clone(tmp_path):
    """Runs a script in a clone that has fetched a teammate's commit, and not merged it."""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_EDITOR": "echo message >",
    }

    def run(script, check=True):
        command = ["bash", "-ec", script]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    folder = tmp_path / "mine"
    folder.mkdir()
    run("""
        git config --global user.name Dev; git config --global user.email dev@example.com
        git init -b main; git init --bare -b main ../remote; git remote add origin ../remote
        echo base > base; git add base; git commit -m base; git push -u origin main
        git clone ../remote ../theirs
        (cd ../theirs; echo their work > theirs; git add theirs; git commit -m theirs; git push)
        git fetch
    """)
    return run


def test_taking_out_a_large_file_keeps_a_teammates_fetched_commit(library, clone):
    clone("for name in big.bin mine; do echo $name > $name; git add $name; git commit -m x; done")
    steps = steps_for(
        library,
        "remote: error: File big.bin is 120.00 MB; "
        "this exceeds GitHub's file size limit of 100.00 MB",
    )
    (step,) = (step for step in steps if "earlier unpushed commits" in step)
    clone("\n".join(commands_in(step)).replace("BRANCH", "main").replace("FILE", "big.bin"))
    clone("git pull --rebase; git push")
    assert clone("git -C ../remote show main:theirs main:mine") == "their work\nmine\n"
    assert "big.bin" not in clone("git -C ../remote rev-list --objects --all")
    assert clone("cat big.bin") == "big.bin\n"


def test_a_forced_push_replaces_only_commits_that_you_had(library, clone):
    steps = steps_for(library, " ! [rejected]        main -> main (non-fast-forward)")
    (force,) = (command for step in steps for command in commands_in(step) if "--force" in command)
    clone(f"git commit --amend -m reworded; {force}", check=False)
    assert clone("git -C ../remote log --format=%s") == "theirs\nbase\n"
    clone(f"git reset --hard origin/main; git commit --amend -m reworded; {force}")
    assert clone("git -C ../remote log --format=%s") == "reworded\nbase\n"


def test_another_users_repository_changes_owner_only_as_a_last_resort(library):
    *before, last = steps_for(library, "fatal: detected dubious ownership in repository at '/srv'")
    assert commands_in(before[0]) == ["ls -ld PATH"]
    assert "safe.directory PATH" in before[1] and "chown" not in " ".join(before)
    assert "-user root -exec chown" in last and "old owner is lost" in last


@pytest.mark.parametrize(
    "paste",
    [
        'The Secret "db" is invalid: type: Invalid value: "Opaque": field is immutable',
        'The PersistentVolume "db" is invalid: nodeAffinity: Invalid value: "a": field is immutable',
    ],
)
def test_an_immutable_field_is_no_reason_to_delete_what_holds_data(library, paste):
    sentences = re.split(r"(?<=\.) ", " ".join(steps_for(library, paste)))
    warning, *orders = (one for one in sentences if re.search(r"(?i)\b(?:delete|remove)\b", one))
    assert re.match(r"Never delete a PersistentVolume, its claim, a Secret", warning)
    assert [commands_in(order)[:1] for order in orders] == [
        ["kubectl delete statefulset NAME --cascade=orphan"],
        ["kubectl delete deployment NAME"],
    ]


def test_a_redis_key_is_moved_aside_without_overwriting_another(library):
    """The entry's repair tries the command on a name that is taken."""
    steps = steps_for(library, "WRONGTYPE Operation against a key holding the wrong kind of value")
    commands = [command for step in steps for command in commands_in(step)]
    assert [one for one in commands if re.match("RENAME|DEL", one)] == ["RENAMENX KEY NEW_KEY"]
