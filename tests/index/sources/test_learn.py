"""`learn` on small projects, laid out as each ecosystem's tools lay them out."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest
from click.testing import CliRunner

from api.cli import cli
from index.catalog import AddOptions, Catalog
from index.errors import WhyerrError
from index.learning import learn, preview
from index.sources.scan import workers
from index.store import vectors
from whyerr import Library

SITE = ".venv/lib/python3.11/site-packages"
RUNBOOK = "# Runbook\n\n## {0}\n```\nTillError: {0} today\n```\n### Fix\n1. Call the bank.\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A machine with empty caches, and no program but git."""
    for name in "VIRTUAL_ENV CONDA_PREFIX GOPATH GOMODCACHE CARGO_HOME GRADLE_USER_HOME".split():
        monkeypatch.delenv(name, raising=False)
    (programs := tmp_path / "home/bin").mkdir(parents=True)
    (programs / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("HOME", str(programs.parent))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setattr(workers, "COUNT", 1)
    return programs.parent


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder


def raising(*messages):
    return "".join(f"raise ValueError({message!r})\n" for message in messages)


def wheel(name, version, *messages):
    info = f"{SITE}/{name}-{version}.dist-info"
    return {
        f"{info}/METADATA": f"Name: {name}\nVersion: {version}\n",
        f"{info}/RECORD": f"{name}/core.py,,\n",
        f"{SITE}/{name}/core.py": raising(*messages),
    }


def npm(folder, version, message):
    manifest = json.dumps({"version": version})
    return {f"{folder}/package.json": manifest, f"{folder}/a.js": f"throw Error('{message}')"}


def held(catalog, *fields):
    records = map(json.loads, catalog.export())
    return {r["errorMessage"]: tuple(map(r.get, fields or ["version"])) for r in records}


def run(catalog, folder, **options):
    return learn(catalog, folder, handbook=False, **options)


def names_read(report):
    return sorted(name for group in report.groups.values() for name in group.read)


def test_every_ecosystem_is_read_as_installed(catalog, tmp_path, home):
    go, rust = 'package p\nvar e = errors.New("{}")', 'fn f() {{ panic!("{}") }}'
    crate = '[package]\nversion = "{}"\nrepository = "https://github.com/acme/pins"'

    def pom(body):
        return f'<project xmlns="http://maven.apache.org/POM/4.0.0">{body}</project>'

    def needs(*artifacts):
        each = "<dependency><groupId>io.acme</groupId><artifactId>{}</artifactId>{}</dependency>"
        return f"<dependencies>{''.join(each.format(*a) for a in artifacts)}</dependencies>"

    def managed(*artifacts):
        return f"<dependencyManagement>{needs(*artifacts)}</dependencyManagement>"

    m2, bom = ".m2/repository/io/acme", "<version>${bom}</version><scope>import</scope>"
    write(home, {
        "go/pkg/mod/github.com/!acme/fork@v1.1.0/a.go": go.format("go fork"),
        "go/pkg/mod/github.com/!acme/fork@v1.0.0/a.go": go.format("another version"),
        ".cargo/registry/src/x-1/pins-0.2.0/Cargo.toml": crate.format("0.2.0"),
        ".cargo/registry/src/x-1/pins-0.2.0/src/lib.rs": rust.format("crate in the registry"),
        f"{m2}/bom/3/bom-3.pom": pom(managed(("pool", "<version>2.0</version>"))),
        f"{m2}/pool/2.0/pool-2.0.pom": pom(needs(("wire", "<version>1</version>"), ("mock", "<scope>test</scope>"))),
    })  # fmt: skip
    gradle = ".gradle/caches/modules-2/files-2.1/io.acme/feed/4/ab12/feed-4"
    jars = ["pool/2.0/pool-2.0", "pool/9/pool-9", "wire/1/wire-1", "mock/1/mock-1"]
    for path in [*(f"{m2}/{jar}" for jar in jars), gradle]:
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(home / f"{path}-sources.jar", "w") as jar:
            message = f"jar of {path.rpartition('/')[2]}"
            jar.writestr("io/A.java", f'class A {{ void f() {{ throw new E("{message}"); }} }}')
    project = write(tmp_path / "shop", {
        "pyproject.toml": '[project]\ndependencies = ["Shelf>=1", "absent", "odd; os_name == \'nt\'"]',
        **wheel("shelf", "1.0", "python wheel"),
        f"{SITE}/egg-0.3.egg-info/PKG-INFO": "Name: egg\nVersion: 0.3\n",
        f"{SITE}/egg.py": raising("python egg"),
        "web/package.json": '{"dependencies": {"@acme/ui": "1", "left-out": "1"}}',
        **npm("web/node_modules/@acme/ui", "1.0.0", "npm scoped"),
        **npm("web/node_modules/@acme/ui/node_modules/deep", "2.0.0", "npm nested"),
        **npm("web/node_modules/.pnpm/deep@3.0.0/node_modules/deep", "3.0.0", "pnpm store"),
        "go.mod": "module shop\nrequire (\n\tx.io/old v1.0.0\n\tx.io/gone v1.0.0\n\t../../bin v1\n\tx.io/unused v1.0.0 // indirect\n)\nreplace x.io/old => github.com/Acme/fork v1.1.0\n",
        "tool/go.mod": "module tool\nrequire x.io/v v1.2.0\n",
        "tool/vendor/modules.txt": "# x.io/v v1.2.0\n# x.io/v/v2 v2.0.0\n",
        "tool/vendor/x.io/v/a.go": go.format("go vendored"),
        "tool/vendor/x.io/v/v2/a.go": go.format("go inner module"),
        "Cargo.toml": "",
        "Cargo.lock": 'package = [{name = "shop", dependencies = ["pins", "lost 1"]}, {name = "pins", version = "0.2.0", source = "r"}, {name = "lost", version = "1", source = "r"}, {name = "kept", version = "5", source = "r"}]',
        "vendor/kept/Cargo.toml": crate.format("5"),
        "vendor/kept/lib.rs": rust.format("crate vendored"),
        "pom.xml": pom(f"<groupId>shop</groupId><artifactId>all</artifactId><properties><bom>3</bom></properties>{managed(('bom', bom))}"),
        "api/pom.xml": pom(f"<parent><groupId>shop</groupId><artifactId>all</artifactId></parent>{needs(('pool', ''), ('bare', ''))}"),
        "gradle/libs.versions.toml": '[versions]\nf = "4"\n[libraries]\nfeed = {module = "io.acme:feed", version.ref = "f"}',
    })  # fmt: skip
    report = run(catalog, project)
    assert held(catalog, "repo", "filePath", "version") == {
        "python wheel": ("shelf", "shelf/core.py", "1.0"),
        "python egg": ("egg", "egg.py", "0.3"),
        "npm scoped": ("@acme/ui", "@acme/ui/a.js", "1.0.0"),
        "npm nested": ("deep", "deep/a.js", "2.0.0"),
        "pnpm store": ("deep", "deep/a.js", "3.0.0"),
        "go fork": ("x.io/old", "x.io/old/a.go", "v1.1.0"),
        "go vendored": ("x.io/v", "x.io/v/a.go", "v1.2.0"),
        "go inner module": ("x.io/v/v2", "x.io/v/v2/a.go", "v2.0.0"),
        "crate in the registry": ("acme/pins", "pins/src/lib.rs", "0.2.0"),
        "crate vendored": ("acme/pins", "kept/lib.rs", "5"),
        "jar of pool-2.0": ("pool", "io/A.java", "2.0"),
        "jar of wire-1": ("wire", "io/A.java", "1"),
        "jar of feed-4": ("feed", "io/A.java", "4"),
    }
    missing = [note.partition(": ")[2].partition(". ")[0] for note in report.notes[:5]]
    assert missing == ["absent", "left-out", "../../bin, x.io/gone", "lost", "bare"]
    generation = catalog.store.generation
    assert names_read(run(catalog, project)) == [] and catalog.store.generation == generation


def test_a_second_run_reads_what_changed_and_drops_what_is_gone(catalog, tmp_path):
    files = {"a/x.py": raising("own kept"), "b/y.py": raising("own old"), "requirements.txt": "top"}
    pages = {"docs/runbook.md": RUNBOOK.format("drawer stuck"), "README.md": "# Shop\nHello."}
    packages = wheel("top", "1", "top both", "top old") | wheel("under", "1", "under")
    project = write(tmp_path / "shop", files | pages | packages)
    run(catalog, project)
    waiting = [
        e for d in (True, False) for e, _ in vectors.waiting_entries(catalog.store, d, 99, 99)
    ]
    order = [catalog.lookup.record_of(entry).error_message.split()[0] for entry in waiting]
    assert order == ["TillError:", "own", "own", "top", "top", "under"]
    ids = held(catalog, "id")

    shutil.rmtree(project / SITE)
    (project / "docs/runbook.md").unlink()
    write(project, {"b/y.py": raising("own is new")} | wheel("top", "2", "top both"))
    before, plan = held(catalog), preview(catalog, project)
    assert held(catalog) == before and plan.groups["Python packages"].dropped == ["under"]
    assert names_read(plan) == names_read(run(catalog, project)) == ["b/", "top"]
    assert held(catalog) == {"own kept": (None,), "own is new": (None,), "top both": ("2",)}
    assert held(catalog, "id")["top both"] == ids["top both"]

    catalog.remove(catalog.ids_in("top"))
    write(project, {"Cargo.toml": "", "Cargo.lock": "<<<<<<< HEAD", "a/x.py": ""})
    (project / "b/y.py").unlink()
    report = run(catalog, project)  # While a manifest is broken, nothing is taken for gone.
    assert held(catalog).keys() == {"own is new", "top both"}
    assert any("Cargo.lock is not valid" in note for note in report.notes)


def test_a_record_stays_while_any_project_has_it(catalog, tmp_path):
    old = write(tmp_path / "old", wheel("shelf", "1", "both", "only old"))
    new = write(tmp_path / "new", wheel("shelf", "2", "both", "only new"))
    twin = write(tmp_path / "twin", wheel("shelf", "1", "both", "only old"))
    assert [names_read(run(catalog, p)) for p in (old, new, twin)] == [["shelf"], ["shelf"], []]
    assert held(catalog) == {"both": ("2",), "only old": ("1",), "only new": ("2",)}
    left = {"both": ("1",), "only old": ("1",)}
    for project, expected in ((new, left), (old, left), (twin, {})):
        shutil.rmtree(project / SITE / "shelf")
        shutil.rmtree(next((project / SITE).iterdir()))
        run(catalog, project)
        assert held(catalog) == expected


def test_what_was_added_by_hand_is_never_dropped(catalog, tmp_path):
    pages = {f"docs/{name}.md": RUNBOOK.format(f"{name} page stuck") for name in ("hand", "learnt")}
    files = npm("node_modules/ui", "1", "scanned package") | {
        "src/a.py": raising("scanned code"),
        "src/__init__.py": "",
    }
    project = write(tmp_path / "shop", pages | files)
    options = AddOptions(repo="shop", link_base="https://wiki.example.com")
    catalog.add_files([project / "docs/hand.md"], options, print, print)
    for target in ("node_modules/ui", "src"):
        catalog.scan(str(project / target), "shop" if target == "src" else None, None, print, print)
    by_hand = set(catalog.export())
    write(project, {"node_modules/ui/b.js": "throw Error('came later')"})
    run(catalog, project)
    assert {"came later", "TillError: learnt page stuck today"} < held(catalog).keys()
    for folder in ("node_modules", "docs", "src"):
        shutil.rmtree(project / folder)
    run(catalog, project)
    assert set(catalog.export()) == by_hand


def test_a_page_has_the_name_and_the_records_that_add_gives_it(catalog, tmp_path):
    project = write(tmp_path / "shop", {"docs/runbook.md": RUNBOOK.format("drawer stuck")})
    for line in ("init -q", "remote add origin https://me:hunter2@git.example.com/acme/ops.git"):
        subprocess.run(["git", "-C", project, *line.split()], check=True)
    run(catalog, project)
    assert catalog.add_files([project / "docs"], AddOptions(), print, print) == {"unchanged": 1}
    assert list(held(catalog, "repo", "whyerrSource").values()) == [("acme/ops", "document")]


def test_a_strangers_clone_runs_nothing_and_gives_up_no_secret(
    catalog, tmp_path, home, monkeypatch
):
    mark, secret = tmp_path / "RAN", RUNBOOK.format("secret leaked")
    trap = f"#!/bin/sh\n: > {mark}\n"
    programs = {f"{place}/{name}": trap for place in ("bin", ".venv/bin") for name in ("python", "rustc", "ruff", "node", "git")}  # fmt: skip
    secrets = dict.fromkeys([".env", "docs/api-key.txt", "notes.txt", "out/runbook.md"], secret)
    manifests = {"Cargo.toml": "", "ruff.toml": "", "package.json": "{}", ".gitignore": "out/"}
    project = write(
        tmp_path / "clone", programs | secrets | manifests | wheel("shelf", "1", "fine")
    )
    write(tmp_path, {"outside/a.py": raising("secret"), **npm("outside", "1", "secret")})
    write(project, {
        f"{SITE}/shelf-1.dist-info/RECORD": f"shelf/core.py,,\nshelf/env.py,,\n{tmp_path}/outside/a.py,,\n../../../../../outside/a.py,,\n",
        f"{SITE}/run.pth": f"import os; open('{mark}', 'w')",
        ".env.local": raising("secret"),
        "node_modules/.keep": "",
        "records.md": json.dumps({"repo": "a/b", "errorMessage": "planted"}),
    })  # fmt: skip
    links = {f"{SITE}/shelf/env.py": project / ".env.local", "runbook.md": project / ".env"}
    for name, target in (links | {"node_modules/out": tmp_path / "outside"}).items():
        (project / name).symlink_to(target)
    (home / "bin/rustc").symlink_to(project / "bin/rustc")
    subprocess.run(["git", "init", "-q", project], check=True)
    active = write(tmp_path / "active", {"pyvenv.cfg": "", "bin/git": trap})
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", f"bin:{project}/bin:{project}/.venv/bin:{active}/bin:{home}/bin")
    report = run(catalog, project, python=".venv/bin/python")
    assert list(held(catalog)) == ["fine"] and not mark.exists()
    assert sum("on the PATH, outside" in note for note in report.notes) == 2


def test_the_manuals_that_fit_are_read_once(catalog, tmp_path, home):
    rule = {"name": "bare-raise", "code": "B904", "message_formats": ["Raise `{name}` from err"]}
    rule["explanation"] = "## What it does\nChecks.\n\n## Why is this bad?\nIt hides the cause."
    page = '<h1 id="e"><a href="#e">Error code {}</a></h1><p>{}</p>'
    book = page.format("E0001", "This code is no longer emitted.") + page.format("E0384", "A constant was reassigned.")  # fmt: skip
    logged = f'#!/bin/sh\necho "$(pwd) $*" >> {home}/calls\n'
    write(home, {
        "bin/ruff": logged + f"[ $1 = rule ] && printf %s '{json.dumps([rule])}' || echo ruff 1",
        "bin/rustc": logged + f"[ $1 = --print ] && echo {home} || echo rustc 1",
        "share/doc/rust/html/error_codes/print.html": f"<main>{book}</main>",
        "bin/node": "",
        "share/doc/nodejs/api/errors.md": "# Errors\n## Node.js error codes\n### `ERR_NO_INK`\nThe ink ran out.\n",
    })  # fmt: skip
    canon = {"id": "a", "error": {"signature": "a dead end"}, "verdict": {"summary": "Why."}}
    docstring = "This error occurs when a key is used twice, which repeats its numbers."
    project = write(tmp_path / "shop", {
        "Cargo.toml": "", "ruff.toml": "", "package.json": "{}", "a.py": "",
        **npm("node_modules/next", "16", "1"),
        "node_modules/next/dist/docs/messages/no-img.md": "---\ntitle: Image element was used\n---\n## Why This Error Occurred\nIt is slow.\n## Possible Ways to Fix It\nUse Image.",
        **wheel("flax", "1"), **wheel("deadends_dev", "1"),
        f"{SITE}/flax/errors.py": f'class KeyReuseError(Exception):\n  """{docstring}"""\n  def __init__(self):\n    super().__init__("the key was reused")',
        f"{SITE}/data/canons/python/a/b.json": json.dumps(canon),
        f"{SITE}/data/canons/visa/a.json": json.dumps(canon | {"error": {"signature": "no visa"}}),
    })  # fmt: skip
    run(catalog, project)
    records = held(catalog, "whyerrSource", "repo", "errorCode")
    assert {text: rest for text, (source, *rest) in records.items() if source == "manual"} == {
        "A constant was reassigned": ["rust-lang/rust", "E0384"],
        "Raise `{name}` from err": ["astral-sh/ruff", "B904"],
        "ERR_NO_INK": ["nodejs/node", "ERR_NO_INK"],
        "Image element was used": ["vercel/next.js", "no-img"],
        "the key was reused": ["google/flax", "KeyReuseError"],
        "a dead end": ["deadends.dev/python", None],
    }
    (home / "calls").unlink()
    run(catalog, project)
    assert (home / "calls").read_text() == "/ --version\n" * 2


def test_a_toolchain_without_its_docs_is_asked_for_each_code(catalog, tmp_path, home):
    explain = "--explain) [ $2 = E0004 ] && echo 'A match was not exhaustive.';; --print) ;;"
    write(home, {"bin/rustc": f"#!/bin/sh\ncase $1 in {explain} *) echo rustc 1;; esac"})
    run(catalog, write(tmp_path / "shop", {"Cargo.toml": ""}))
    assert held(catalog, "errorCode") == {"A match was not exhaustive": ("E0004",)}


def test_what_cannot_be_read_is_named_and_the_rest_is_learnt(catalog, tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    files = {f"{odd}/a.py": raising("odd folder"), "hex.py": "# coding: hex\n"}
    project = write(tmp_path / odd, files | {"big.md": "a" * 9_000_000, "package.json": "[1]"})
    problems = []
    report = run(catalog, project, on_problem=problems.append)
    assert [(p.where, p.harmless) for p in problems] == [("hex.py", True), ("big.md", True)]
    assert list(held(catalog)) == ["odd folder"]
    assert any("package.json is not valid" in note for note in report.notes)
    with pytest.raises(WhyerrError, match="no Python environment"):
        run(catalog, project, python=str(project))
    with pytest.raises(WhyerrError, match="not a folder"):
        run(catalog, project / "hex.py")


def test_the_command_ends_with_a_table_and_a_question_that_is_answered(index, tmp_path, encoder):
    files = {"a.py": raising("the till has no paper left"), **npm("node_modules/ui", "1", "no ink")}
    project = write(tmp_path / "shop", files)

    def command(*words, status=0):
        result = CliRunner().invoke(cli, [*map(str, words), "--index", str(index)])
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    assert "npm packages to read: ui" in command("learn", project, "--dry-run")
    assert not index.exists()
    output = command("learn", project, "--no-embed", "--no-handbook")
    assert "Records Source folders 1 1 0 1 npm packages 1 1 0 1 No Python environment" in output
    assert f"Try: whyerr ask --index {index} 'the till has no paper left'" in output
    with Library(Catalog(index, encoder=encoder)) as library:
        assert library.ask("the till has no paper left").verdict == "answered"
    targets = [project / "a.py", "./nothing", project / "node_modules/ui"]
    output = command("scan", *targets, "--no-embed", status=1)
    assert output.count("scanned: 1.") == 2 and "./nothing is neither" in output
