"""`learn` on small projects, laid out as each ecosystem's tools lay them out."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import zipfile

import pytest
from click.testing import CliRunner

from api.cli import cli
from index.errors import WhyerrError
from index.store import vectors
from whyerr import Library
from whyerr.ingest.code import workers
from whyerr.ingest.code.locating import locate
from whyerr.ingest.files import Files
from whyerr.ingest.formats.documents.records import AddOptions
from whyerr.ingest.project import planning
from whyerr.ingest.project.source import WholeProject

SITE = ".venv/lib/python3.11/site-packages"
RUNBOOK = "# Runbook\n\n## {0}\n```\nTillError: {0} today\n```\n### Fix\n1. Call the bank.\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A machine with empty caches, and no program but git."""
    tools = "VIRTUAL_ENV CONDA_ GO CARGO_ GRADLE_ XDG_ POETRY_ UV_ HATCH_ WORKON_"
    for name in [name for name in os.environ if name.startswith(tuple(tools.split()))]:
        monkeypatch.delenv(name)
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


def held(library, *fields):
    records = map(json.loads, library.reader.export())
    return {r["errorMessage"]: tuple(map(r.get, fields or ["version"])) for r in records}


def run(library, folder, **options):
    return library.learn(folder, handbook=False, embed=False, **options)


def preview(library, folder):
    return WholeProject(folder, None, library and library.reader).report


def names_read(report):
    return sorted(name for group in report.groups.values() for name in group.read)


def link(folder, links):
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def environment(folder, message, mark="pyvenv.cfg"):
    files = wheel("shelf", "1", message)
    return write(folder, {mark: ""} | {n.removeprefix(".venv/"): text for n, text in files.items()})


def go_module(home, module, version):
    source = f'package p\nvar e = errors.New("go {module} {version}")'
    write(home, {f"go/pkg/mod/{module}@{version}/a.go": source})


def source_jar(home, group, name, version):
    folder = home / ".m2/repository" / group.replace(".", "/") / name / version
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-sources.jar", "w") as jar:
        jar.writestr("A.java", f'class A {{ void f() {{ throw new E("jar {name} {version}"); }} }}')


def found(library, project, **options):
    run(library, project, **options)
    return set(held(library))


def test_every_ecosystem_is_read_as_installed(library, tmp_path, home):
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
    (project / "web/node_modules/deep").symlink_to(".pnpm/deep@3.0.0/node_modules/deep")
    report = run(library, project)
    assert held(library, "repo", "filePath", "version") == {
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
    generation = library.index.store.generation
    assert names_read(run(library, project)) == [] and library.index.store.generation == generation


def test_a_second_run_reads_what_changed_and_drops_what_is_gone(library, tmp_path):
    files = {"a/x.py": raising("own kept"), "b/y.py": raising("own old"), "requirements.txt": "top"}
    documents = {"docs/runbook.md": RUNBOOK.format("drawer stuck"), "README.md": "# Shop\nHello."}
    packages = wheel("top", "1", "top both", "top old") | wheel("under", "1", "under")
    project = write(tmp_path / "shop", files | documents | packages)
    run(library, project)
    waiting = [
        e for d in (True, False) for e, _ in vectors.waiting_entries(library.index.store, d, 99, 99)
    ]
    order = [library.reader.lookup.record_of(entry).error_message.split()[0] for entry in waiting]
    assert order == ["TillError:", "own", "own", "top", "top", "under"]
    ids = held(library, "id")

    shutil.rmtree(project / SITE)
    (project / "docs/runbook.md").unlink()
    write(project, {"b/y.py": raising("own is new")} | wheel("top", "2", "top both"))
    before, plan = held(library), preview(library, project)
    assert held(library) == before and plan.groups["Python packages"].dropped == ["under"]
    assert names_read(plan) == names_read(run(library, project)) == ["b/", "top"]
    assert held(library) == {"own kept": (None,), "own is new": (None,), "top both": ("2",)}
    assert held(library, "id")["top both"] == ids["top both"]

    library.writer.remove(library.reader.lookup.ids_in("top"))
    write(project, {"Cargo.toml": "", "Cargo.lock": "<<<<<<< HEAD", "a/x.py": ""})
    (project / "b/y.py").unlink()
    report = run(library, project)  # A broken manifest holds back only what it may name.
    assert held(library).keys() == {"top both"}
    assert any("Cargo.lock is not valid" in note for note in report.notes)


def test_a_record_stays_while_any_project_has_it(library, tmp_path):
    old = write(tmp_path / "old", wheel("shelf", "1", "both", "only old"))
    new = write(tmp_path / "new", wheel("shelf", "2", "both", "only new"))
    copy = write(tmp_path / "copy", wheel("shelf", "1", "both", "only old"))
    assert [names_read(run(library, p)) for p in (old, new, copy)] == [["shelf"], ["shelf"], []]
    assert held(library) == {"both": ("2",), "only old": ("1",), "only new": ("2",)}
    left = {"both": ("1",), "only old": ("1",)}
    for project, expected in ((new, left), (old, left), (copy, {})):
        shutil.rmtree(project / SITE / "shelf")
        shutil.rmtree(next((project / SITE).iterdir()))
        run(library, project)
        assert held(library) == expected


def test_what_was_added_by_hand_is_never_dropped(library, tmp_path):
    documents = {
        f"docs/{name}.md": RUNBOOK.format(f"{name} drawer stuck") for name in ("hand", "learnt")
    }
    files = npm("node_modules/ui", "1", "scanned package") | {
        "src/a.py": raising("scanned code"),
        "src/__init__.py": "",
    }
    project = write(tmp_path / "shop", documents | files)
    options = AddOptions(repo="shop", link_base="https://wiki.example.com")
    library.ingest(Files([project / "docs/hand.md"], options), embed=False)
    for target in ("node_modules/ui", "src"):
        library.scan(project / target, repo="shop" if target == "src" else None, embed=False)
    by_hand = set(library.reader.export())
    write(project, {"node_modules/ui/b.js": "throw Error('came later')"})
    run(library, project)
    assert {"came later", "TillError: learnt drawer stuck today"} < held(library).keys()
    for folder in ("node_modules", "docs", "src"):
        shutil.rmtree(project / folder)
    run(library, project)
    assert set(library.reader.export()) == by_hand


def test_a_document_has_the_name_and_the_records_that_add_gives_it(library, tmp_path):
    project = write(tmp_path / "shop", {"docs/runbook.md": RUNBOOK.format("drawer stuck")})
    for line in ("init -q", "remote add origin https://me:hunter2@git.example.com/acme/ops.git"):
        subprocess.run(["git", "-C", project, *line.split()], check=True)
    run(library, project)
    assert library.add(project / "docs", embed=False) == {"unchanged": 1}
    assert list(held(library, "repo", "whyerrSource").values()) == [("acme/ops", "document")]


def test_a_strangers_clone_runs_nothing_and_gives_up_no_secret(
    library, tmp_path, home, monkeypatch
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
    report = run(library, project, python=".venv/bin/python")
    assert list(held(library)) == ["fine"] and not mark.exists()
    assert sum("on the PATH, outside" in note for note in report.notes) == 2


def test_the_manuals_that_fit_are_read_once(library, tmp_path, home):
    rule = {"name": "bare-raise", "code": "B904", "message_formats": ["Raise `{name}` from err"]}
    rule["explanation"] = "## What it does\nChecks.\n\n## Why is this bad?\nIt hides the cause."
    section = '<h1 id="e"><a href="#e">Error code {}</a></h1><p>{}</p>'
    book = section.format("E0001", "This code is no longer emitted.") + section.format("E0384", "A constant was reassigned.")  # fmt: skip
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
    run(library, project)
    records = held(library, "whyerrSource", "repo", "errorCode")
    assert {text: rest for text, (source, *rest) in records.items() if source == "manual"} == {
        "A constant was reassigned": ["rust-lang/rust", "E0384"],
        "Raise `{name}` from err": ["astral-sh/ruff", "B904"],
        "ERR_NO_INK": ["nodejs/node", "ERR_NO_INK"],
        "Image element was used": ["vercel/next.js", "no-img"],
        "the key was reused": ["google/flax", "KeyReuseError"],
        "a dead end": ["deadends.dev/python", None],
    }
    (home / "calls").unlink()
    run(library, project)
    assert (home / "calls").read_text() == "/ --version\n" * 2


def test_a_toolchain_without_its_docs_is_asked_for_each_code(library, tmp_path, home):
    explain = "--explain) [ $2 = E0004 ] && echo 'A match was not exhaustive.';; --print) ;;"
    write(home, {"bin/rustc": f"#!/bin/sh\ncase $1 in {explain} *) echo rustc 1;; esac"})
    run(library, write(tmp_path / "shop", {"Cargo.toml": ""}))
    assert held(library, "errorCode") == {"A match was not exhaustive": ("E0004",)}


def test_what_cannot_be_read_is_named_and_the_rest_is_learnt(library, tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    files = {f"{odd}/a.py": raising("odd folder"), "hex.py": "# coding: hex\n"}
    project = write(tmp_path / odd, files | {"big.md": "a" * 9_000_000, "package.json": "[1]"})
    problems = []
    report = run(library, project, on_problem=problems.append)
    assert [(p.where, p.harmless) for p in problems] == [("hex.py", True), ("big.md", True)]
    assert list(held(library)) == ["odd folder"]
    assert any("package.json is not valid" in note for note in report.notes)
    with pytest.raises(WhyerrError, match="no Python environment"):
        run(library, project, python=str(project))
    with pytest.raises(WhyerrError, match="not a folder"):
        run(library, project / "hex.py")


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
    with Library.open(index, encoder=encoder) as library:
        assert library.ask("the till has no paper left").verdict == "answered"
    targets = [project / "a.py", "./nothing", project / "node_modules/ui"]
    output = command("scan", *targets, "--no-embed", status=1)
    assert output.count("scanned: 1.") == 2 and "./nothing is neither" in output


def path_hash(folder):
    return base64.urlsafe_b64encode(hashlib.sha256(bytes(folder)).digest()).decode()[:8]


CONDA = "conda-meta/history"
POETRY = "home/.cache/pypoetry/virtualenvs"
UV_WORKSPACE = '[tool.uv.workspace]\nmembers = ["apps/*"]\nexclude = ["apps/odd"]'


@pytest.mark.parametrize(
    ("place", "files", "variables"),
    [
        (POETRY + "/my-shop-{hash}-py3.11", {}, {}),
        (POETRY + "/shop-{hash}-py3.11", {POETRY + "/envs.toml": '[shop-{hash}]\nminor = "3.11"', POETRY + "/shop-{hash}-py3.13/lib/python3.13/site-packages/x": ""}, {}),
        ("cache/envs/shop-{hash}-py3.11", {"home/.config/pypoetry/config.toml": 'cache-dir = "{top}/cache"', "all/apps/shop/poetry.toml": 'virtualenvs.path = "{{cache-dir}}/envs"'}, {}),
        ("envs/shop-{hash}-py3.11", {}, {"POETRY_VIRTUALENVS_PATH": "{top}/envs"}),
        ("all/apps/shop/.pixi/envs/default", {"all/apps/shop/.pixi/envs/a/lib/python3.11/site-packages/x": ""}, {}),
        ("all/.pixi/envs/default", {"all/pixi.toml": ""}, {}),
        ("all/.venv", {"all/pyproject.toml": UV_WORKSPACE}, {}),
        ("moved", {"all/pyproject.toml": UV_WORKSPACE, "all/uv.lock": ""}, {"UV_PROJECT_ENVIRONMENT": "../moved"}),
        ("home/.local/share/virtualenvs/shop-s1ZUgO0P", {"home/.local/share/virtualenvs/shop-s1ZUgO0P/.project": "{top}/all/apps/shop"}, {}),
        ("pdm/shop-3.11", {"all/apps/shop/.pdm-python": "{top}/pdm/shop-3.11/bin/python"}, {}),
        ("home/.local/share/hatch/env/virtual/shop/{hash}/shop", {}, {}),
        ("conda/envs/till", {"all/apps/shop/environment.yml": "name: till", "home/.conda/environments.txt": "{top}/conda\n{top}/conda/envs/till\n"}, {}),
        ("all/apps/shop/env", {}, {}),
    ],
)  # fmt: skip
def test_the_projects_environment_comes_before_condas_base(
    library, tmp_path, monkeypatch, place, files, variables
):
    project = write(tmp_path / "all/apps/shop", {"pyproject.toml": "", "src/a.py": ""})
    values = {"hash": path_hash(project), "top": tmp_path}
    its_own = environment(tmp_path / place.format(**values), "its own", CONDA)
    write(tmp_path, {name.format(**values): text.format(**values) for name, text in files.items()})
    base = environment(tmp_path / "conda", "of base", CONDA)
    for name, value in (
        variables | {"CONDA_PREFIX": str(base), "CONDA_DEFAULT_ENV": "base"}
    ).items():
        monkeypatch.setenv(name, value.format(**values))
    assert found(library, project) == {"its own"}
    assert preview(None, project / "src").python == str(its_own)
    monkeypatch.chdir(project)
    assert b"its own" in locate("shelf", None).files["shelf/core.py"]()


def test_condas_base_is_learnt_only_if_named(library, tmp_path, monkeypatch):
    write(tmp_path, {"all/pyproject.toml": UV_WORKSPACE, "conda/pkgs/urls": ""})
    environment(tmp_path / "all/.venv", "of a workspace that excludes it")
    project = write(tmp_path / "all/apps/odd", {"pyproject.toml": "", "a.py": ""})
    base = environment(tmp_path / "conda", "of base", CONDA)
    monkeypatch.setenv("CONDA_PREFIX", str(base))
    report = run(library, project)
    assert report.python is None and "conda's base" in report.notes[0]
    assert found(library, project, python=str(base)) == found(library, project) == {"of base"}
    monkeypatch.setenv("CONDA_PREFIX", str(environment(base / "envs/odd", "active", CONDA)))
    assert found(library, project) == {"active"}


def test_each_inner_projects_environment_is_read(library, tmp_path, monkeypatch):
    project = write(tmp_path / "shop", {
        "api/requirements.txt": "", "api/a.py": "", "jobs/night/pyproject.toml": "",
        **{f"api/{name}": text for name, text in wheel("shelf", "1", "of the api").items()},
        **{f"jobs/night/{name}": text for name, text in wheel("shelf", "2", "of the job").items()},
    })  # fmt: skip
    monkeypatch.setenv("VIRTUAL_ENV", str(environment(tmp_path / "other", "unrelated")))
    assert found(library, project) == {"of the api", "of the job"}


@pytest.mark.parametrize(
    ("ui", "deep"),
    [
        ("shop/node_modules/.store/@acme/ui@1-Gu/node_modules/@acme/ui", "shop/node_modules/.store/deep@2-hX/node_modules/deep"),
        ("shop/node_modules/.bun/@acme+ui@1/node_modules/@acme/ui", "shop/node_modules/.bun/deep@2/node_modules/deep"),
        ("shop/node_modules/.pnpm/@acme+ui@1/node_modules/@acme/ui", "shop/node_modules/.pnpm/deep@2/node_modules/deep"),
        ("shop/node_modules/.store/@acme-ui-npm-1-46/package", "shop/node_modules/.store/deep-npm-2-ec/package"),
        ("store/v10/links/@acme/ui/1/0d/node_modules/@acme/ui", "store/v10/links/@/deep/2/dc/node_modules/deep"),
    ],
    ids=["npm", "bun", "pnpm", "yarn", "pnpm's global store"],
)  # fmt: skip
def test_linked_packages_are_read_until_they_are_unlinked(library, tmp_path, ui, deep):
    files = {"shop/package.json": '{"dependencies": {"@acme/ui": "1"}}'}
    write(tmp_path, files | npm(ui, "1", "direct") | npm(deep, "2", "indirect"))
    entry = ui.removesuffix("/package").removesuffix("/node_modules/@acme/ui")
    links = {"shop/node_modules/@acme/ui": ui, f"{entry}/node_modules/deep": deep}
    link(tmp_path, {name: tmp_path / target for name, target in links.items()})
    report = run(library, tmp_path / "shop")
    assert held(library, "filePath", "version") == {
        "direct": ("@acme/ui/a.js", "1"),
        "indirect": ("deep/a.js", "2"),
    }
    assert not any("npm" in note or "node_modules" in note for note in report.notes)
    (tmp_path / "shop/node_modules/@acme/ui").unlink()  # The store keeps both.
    assert found(library, tmp_path / "shop") == set()


def test_packages_whose_files_link_to_a_cache_are_read(library, tmp_path):
    write(tmp_path, npm("bun/ui@1@@@1", "1", "from bun"))
    files = wheel("shelf", "1", "from uv")
    write(tmp_path / "uv", {name.removeprefix(f"{SITE}/"): text for name, text in files.items()})
    links = {name: tmp_path / "uv" / name.removeprefix(f"{SITE}/") for name in files}
    links |= {f"node_modules/ui/{file.name}": file for file in tmp_path.glob("bun/*/*")}
    link(tmp_path / "shop", links)
    assert found(library, tmp_path / "shop") == {"from bun", "from uv"}


def test_no_dependency_leads_out_to_private_code(library, tmp_path):
    private = write(tmp_path / "private", {
        **npm("shelf", "1", "secret"), "shelf/core.py": raising("secret"),
        "shelf/Cargo.toml": 'package.version = "1"',
    })  # fmt: skip
    project = write(tmp_path / "clone", {
        **{name: text for name, text in wheel("shelf", "1").items() if "-info" in name},
        f"{SITE}/egg-1.egg-info/PKG-INFO": "Name: egg\n",
        "package.json": "{}", "web/package.json": "{}",
        "go.mod": "module a\nrequire shelf v1", "tool/go.mod": "module b\nrequire shelf v1",
        "Cargo.toml": "", "Cargo.lock": 'package = [{name = "shelf", version = "1", source = "r"}]',
        ".cargo/config.toml": f'source.v.directory = "{private}"',
    })  # fmt: skip
    link(project, dict.fromkeys(["node_modules", "web/node_modules/@all", "vendor"], private))
    link(project, dict.fromkeys([f"{SITE}/shelf", f"{SITE}/egg", "tool/vendor/shelf"], private / "shelf"))  # fmt: skip
    assert found(library, project) == set()


def test_a_go_workspace_chooses_its_members_versions(library, tmp_path, home):
    for module in "dep@v1.2.0 dep@v1.10.0 dep@v1.10.0-rc.1 old@v1.0.0 fork@v1.1.0".split():
        go_module(home, *f"x.io/{module}".split("@"))
    top = write(tmp_path / "all", {
        "go.work": 'go 1.22\nuse (\n\t./a\n\t"./b c" // Billing.\n)\nuse ./d\nreplace x.io/old => x.io/none v1.0.0\nreplace x.io/old v1.0.0 => x.io/fork v1.1.0',
        "a/go.mod": "module a\nrequire (\n\tb v0.0.0\n\tx.io/dep v1.2.0\n\tx.io/old v1.0.0\n)",
        "b c/go.mod": "module b\nrequire x.io/dep v1.10.0",
        "d/go.mod": "module d\nrequire x.io/dep v1.10.0-rc.1",
    })  # fmt: skip
    assert run(library, top).notes == []
    assert set(held(library)) == {"go x.io/dep v1.10.0", "go x.io/fork v1.1.0"}
    assert [str(top / "b c") in note for note in run(library, top / "a").notes] == [True]
    write(top, {"vendor/x.io/dep/a.go": 'package p\nvar e = errors.New("go vendored")'})
    shutil.rmtree(top / "a")
    assert "go vendored" in found(library, top)


def test_a_module_outside_the_workspace_stands_alone(library, tmp_path, home, monkeypatch):
    for version in ("v1.0.0", "v2.0.0"):
        go_module(home, "x.io/dep", version)
    top = write(tmp_path / "all", {
        "go.work": "use ./a\nreplace x.io/dep => x.io/dep v2.0.0",
        "a/go.mod": "module a\nrequire x.io/dep v1.0.0", "b/go.mod": "module b\nrequire x.io/dep v1.0.0",
    })  # fmt: skip
    assert found(library, top) == {"go x.io/dep v1.0.0", "go x.io/dep v2.0.0"}
    monkeypatch.setenv("GOWORK", "off")
    assert found(library, top) == {"go x.io/dep v1.0.0"}


@pytest.mark.parametrize(
    ("files", "versions"),
    [
        ({"build.gradle": "testImplementation 'junit:junit:4.12'"}, "4.12"),
        ({"build.gradle.kts": 'api("junit:junit:4.12:all@jar")\n// api("junit:junit:5.0")'}, "4.12"),
        ({"build.gradle": "api group: 'junit', name: 'junit', version: '4.12'"}, "4.12"),
        ({"gradle/deps.gradle": "ext.v = [ju: '4.12']\next.libs = [ju: \"junit:junit:${v.ju}\"]"}, "4.12"),
        ({"build.gradle": 'api "junit:junit:$ju"', "gradle.properties": "ju=4.12"}, "4.12"),
        ({"build.gradle": "api 'junit:junit:4.12'", "gradle.lockfile": "junit:junit:4.13.2=a\nempty="}, "4.13.2"),
        ({"build.gradle": "api 'junit:junit:4.+'"}, "4.13.2"),
        ({"build.gradle": "api 'junit:junit:[4.0,5)'"}, "4.13.2"),
        ({"build.gradle": "api 'junit:junit:(,4.12]'"}, "4.12"),
        ({"build.gradle": "api 'junit:junit'"}, "5.0"),
        ({"a/build.gradle": "api 'junit:junit:4.12'", "b/build.gradle": "api 'junit:junit:5.0'"}, "4.12 5.0"),
        ({"gradle/test.versions.toml": 'versions.ju.strictly = "4.12"\nlibraries.ju = {module = "junit:junit", version.ref = "ju"}'}, "4.12"),
    ],
)  # fmt: skip
def test_gradles_libraries_are_read_at_their_versions(library, tmp_path, home, files, versions):
    for version in ("4.12", "4.13.2", "5.0"):
        source_jar(home, "junit", "junit", version)
    other = {"settings.gradle": "include 'app:core'\nimage = 'postgres:15'\napi 'log4j:log4j:1.2'"}
    report = run(library, write(tmp_path / "shop", files | other))
    assert set(held(library)) == {f"jar junit {version}" for version in versions.split()}
    assert [note.partition(". ")[0] for note in report.notes] == ["No source jars: log4j"]


def manifest(name, *packages):
    """One that asks for these, each given as NAME@VERSION."""
    start, each, end = {
        "go.mod": ("module shop\n", "require x.io/{} v{}\n", ""),
        "Cargo.lock": ("", '[[package]]\nname = "{}"\nversion = "{}"\nsource = "r"\n', ""),
        "libs.versions.toml": ("[libraries]\n", '{0} = "io.acme:{0}:{1}"\n', ""),
        "pom.xml": (
            "<project><dependencies>",
            "<dependency><groupId>io.acme</groupId><artifactId>{}</artifactId><version>{}</version></dependency>",
            "</dependencies></project>",
        ),
    }[name]
    return start + "".join(each.format(*package.split("@")) for package in packages) + end


def fill_caches(home, *packages):
    for name, version in (package.split("@") for package in packages):
        go_module(home, f"x.io/{name}", f"v{version}")
        source_jar(home, "io.acme", name, version)
        files = {"Cargo.toml": f'package.version = "{version}"', "a.rs": f'fn f() {{ panic!("crate {name} {version}") }}'}  # fmt: skip
        write(home / f".cargo/registry/src/x/{name}-{version}", files)


def versions_held(library):
    return {f"{repo.removeprefix('x.io/')}@{v.removeprefix('v')}" for repo, v in held(library, "repo", "version").values()}  # fmt: skip


TEMPLATE = "{% if web %}\n{{ dependencies }}\n{% endif %}\n"


@pytest.mark.parametrize("name", ["go.mod", "Cargo.lock", "pom.xml", "libs.versions.toml"])
def test_only_a_manifest_that_was_once_read_holds_its_packages(library, tmp_path, home, name):
    fill_caches(home, "pins@1", "pins@2", "wire@1", "feed@1")
    project = write(tmp_path / "shop", {f"{folder}/Cargo.toml": "" for folder in "abcd"})

    def learnt(**texts):
        run(library, write(project, {f"{folder}/{name}": text for folder, text in texts.items()}))
        return versions_held(library)

    b, c = manifest(name, "pins@1", "wire@1"), manifest(name, "pins@2")
    assert learnt(a=TEMPLATE, b=b, c=c) == {"pins@1", "wire@1", "pins@2"}
    for _ in range(2):
        c = manifest(name, "pins@2", "feed@1")
        assert learnt(b=f"<<<<<<< HEAD\n{b}", c=c) == {"pins@1", "wire@1", "pins@2", "feed@1"}
    notes = " ".join(preview(library, project).notes)
    assert f"b/{name} is not valid" in notes and "are dropped until" in notes
    assert learnt(b=manifest(name, "wire@1"), d=TEMPLATE) == {"wire@1", "pins@2", "feed@1"}
    assert learnt(b=manifest(name)) == {"pins@2", "feed@1"}


def test_packages_stay_if_it_is_not_known_which_manifest_named_them(library, tmp_path, home):
    fill_caches(home, "pins@1")
    project = write(tmp_path / "shop", {"go.mod": manifest("go.mod", "pins@1")})
    run(library, project)
    saved = library.reader.setting(f"learnt:{project}")
    del saved["parts"][f"manifest:{project}/go.mod"]
    library.writer.set_setting(f"learnt:{project}", saved)
    for _ in range(2):
        run(library, write(project, {"go.mod": ""}))
        assert versions_held(library) == {"pins@1"}


def test_another_projects_broken_manifest_loses_it_nothing(library, tmp_path, home):
    fill_caches(home, "pins@1", "pins@2")
    for name, package in (("old", "pins@1"), ("new", "pins@2")):
        run(library, write(tmp_path / name, {"go.mod": manifest("go.mod", package)}))
    write(tmp_path, {"old/go.mod": "<<<<<<< HEAD", "new/go.mod": manifest("go.mod")})
    problems = []
    run(library, tmp_path / "new", on_problem=problems.append)
    assert "pins@1" in versions_held(library) and str(tmp_path / "old") in str(problems[0])
    write(tmp_path, {"old/go.mod": manifest("go.mod", "pins@1")})
    run(library, tmp_path / "new")
    assert versions_held(library) == {"pins@1"}


@pytest.mark.parametrize("text", [TEMPLATE, "[1]", "project = 1", '{"dependencies": 1}'])
def test_installed_packages_need_no_manifest(library, tmp_path, text):
    broken = ["package.json", "pyproject.toml", "poetry.toml", f"{SITE}/shelf-1.dist-info/direct_url.json"]  # fmt: skip
    files = wheel("shelf", "1", "of python") | npm("node_modules/ui", "1", "of npm")
    project = write(tmp_path / "shop", files | dict.fromkeys(broken, text))
    assert found(library, project) == {"of python", "of npm"}
    for folder in ("node_modules", ".venv"):
        shutil.rmtree(project / folder)
    assert found(library, project) == set()


def test_a_crate_in_another_folder_is_named(library, tmp_path):
    files = {"shop/Cargo.toml": 'dependencies.pins.path = "../pins"', "pins/Cargo.toml": ""}
    notes = run(library, write(tmp_path, files) / "shop").notes
    assert any(str(tmp_path / "pins") in note for note in notes)


def test_a_projects_count_has_each_of_its_own_records_once(library, tmp_path):
    run(library, write(tmp_path / "other", npm("node_modules/ui", "3", "only theirs")))
    copies = npm("node_modules/ui", "1", "no ink") | npm("node_modules/ui/node_modules/ui", "2", "no ink")  # fmt: skip
    report = run(library, write(tmp_path / "shop", copies))
    assert held(library) == {"no ink": ("1",), "only theirs": ("3",)}
    assert (report.groups["npm packages"].records, report.changes["added"]) == (1, 1)


def test_what_an_older_whyerr_read_is_read_again(library, tmp_path, monkeypatch):
    first, second = (write(tmp_path / name, wheel("shelf", "1", "no keys")) for name in "ab")
    run(library, first)
    monkeypatch.setattr(planning, "_READER_VERSION", "next")
    assert names_read(preview(library, first)) == names_read(preview(library, second)) == ["shelf"]


def test_a_damaged_dependency_is_named_and_keeps_its_records(library, tmp_path, home):
    source_jar(home, "io.acme", "pins", "1")
    files = wheel("shelf", "1") | {f"{SITE}/shelf/core.py": "print 'two'"}
    project = write(tmp_path / "shop", {"pom.xml": manifest("pom.xml", "pins@1")})
    run(library, project)
    next(home.rglob("*.jar")).write_text("cut short")
    problems = []
    assert found(library, write(project, files), on_problem=problems.append) == {"jar pins 1"}
    assert {problem.where for problem in problems} == {"io.acme:pins", "shelf: shelf/core.py"}


def test_a_moved_project_is_held_once(library, tmp_path):
    run(library, write(tmp_path / "shop", {"a.py": raising("the till has no paper")}))
    run(library, (tmp_path / "shop").rename(tmp_path / "store"))
    assert [json.loads(line)["repo"] for line in library.reader.export()] == ["store"]


def test_a_crate_from_git_is_read_at_its_commit(library, tmp_path, home):
    for commit in ("abc1234", "def5678"):
        files = {"Cargo.toml": 'package.name = "pins"', "a.rs": f'fn f() {{ panic!("at {commit}") }}'}  # fmt: skip
        write(home / f".cargo/git/checkouts/pins-1/{commit}/pins", files)
    lock = 'package = [{name = "pins", version = "1", source = "git+ssh://example.com/pins#def56789"}]'  # fmt: skip
    project = write(tmp_path / "shop", {"Cargo.toml": "", "Cargo.lock": lock})
    assert found(library, project) == {"at def5678"}


def test_an_editable_install_is_named_and_not_read(library, tmp_path):
    origin = json.dumps({"url": (tmp_path / "shelf").as_uri(), "dir_info": {"editable": True}})
    files = wheel("shelf", "1", "a stale copy") | {f"{SITE}/shelf-1.dist-info/direct_url.json": origin}  # fmt: skip
    (note,) = run(library, write(tmp_path / "shop", files)).notes
    assert str(tmp_path / "shelf") in note and held(library) == {}


def test_a_librarys_optional_dependency_is_not_read(library, tmp_path, home):
    fill_caches(home, "pins@1", "wire@1", "feed@1")
    pom = manifest("pom.xml", "wire@1", "feed@1").replace("</version>", "</version><optional>true</optional>", 1)  # fmt: skip
    write(home, {".m2/repository/io/acme/pins/1/pins-1.pom": pom})
    project = write(tmp_path / "shop", {"pom.xml": manifest("pom.xml", "pins@1")})
    assert found(library, project) == {"jar pins 1", "jar feed 1"}
