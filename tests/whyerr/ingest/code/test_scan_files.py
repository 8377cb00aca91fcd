import json
import os
import subprocess
import zipfile
from dataclasses import replace

import pytest

from index.entry import language_of
from rag.parse import parse
from whyerr.ingest.code.files import is_source, source_files, without_duplicates
from whyerr.ingest.code.folders import folder_codebase
from whyerr.ingest.code.locating import locate
from whyerr.ingest.code.scanning import scan

THROW = "throw Error('out of paper')"
JAVA = 'package com.acme;\nclass Till { void f() { throw new E("out of paper"); } }'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def listed(folder, **options):
    return [file.relative_to(folder).as_posix() for file in source_files(folder, **options)]


def git(folder, *commands):
    for command in commands:
        line = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *command.split()]
        subprocess.run(line, cwd=folder, check=True, capture_output=True)


def test_source_is_told_by_its_name():
    kept = "a.go src/lib.rs a/b.tsx django/test/client.py org/spring/test/A.java x/latest.py a.cuh"
    left = (
        "a_test.go test/a.js a/tests/b.py test_a.py src/test/java/A.java a.spec.ts vendor/a/b.go "
        "pip/_vendor/a.py a.min.js a.d.ts a.pb.go a_pb2.py .hidden/a.c node_modules/a/b.js .env "
        "../a.py README.md"
    )
    assert [path for path in f"{kept} {left}".split() if is_source(path)] == kept.split()


def test_a_file_in_several_module_formats_is_read_once():
    paths = (
        "d/a.cjs d/a.mjs d/a.js d/esm/b.js d/cjs/b.js c.js c.ts e.esm.js e.cjs.js f.c f.h types.js"
    )
    assert (
        without_duplicates(paths.split())
        == "d/a.js d/cjs/b.js c.ts e.cjs.js f.c f.h types.js".split()
    )


def test_typescript_files_are_no_duplicates_of_each_other():
    assert without_duplicates("a.ts a.cts a.tsx a.js a.cjs".split()) == ["a.ts", "a.cts", "a.tsx"]


def test_each_usual_suffix_is_scanned_and_told_in_frames(tmp_path):
    languages = {
        "c": ("cc cxx c++ C hh hxx h++ inl ipp tpp tcc cppm ixx cuh hip", 'void f() { throw E("out of paper"); }', "#0  0x55 in f () at src/%s:1"),
        "javascript": ("cts mts jsx tsx", THROW, "    at f (/app/%s:1:7)"),
        "python": ("pyw", "raise E('out of paper')", '  File "%s", line 1, in f'),
    }  # fmt: skip
    expected = {}
    for language, (suffixes, source, frame) in languages.items():
        for number, suffix in enumerate(suffixes.split()):
            expected[name := f"a{number}.{suffix}"] = language
            write(tmp_path, {name: source, "b_test.cxx": source})
            lines = [frame % name, "ValueError: out of paper"]
            paste = parse("\n".join(lines if language == "python" else lines[::-1]))
            assert (paste.language, paste.messages[0].frames[0].path.endswith(name)) == (
                language,
                True,
            )
    (records,) = scan([folder_codebase(tmp_path)], print)
    assert {record.file_path: language_of(record.file_path) for record in records} == expected


def test_environments_outputs_and_ignored_files_are_left_out(tmp_path):
    names = "a.py env/pyvenv.cfg env/b.py Cargo.toml target/c.rs sub/out/d.go sub/e.go sub/keep.go"
    web = "web/package.json web/src/f.ts web/dist/f.js lib/package.json lib/dist/g.js"
    write(tmp_path, dict.fromkeys(f"{names} {web} .git/HEAD".split(), ""))
    write(tmp_path, {".gitignore": "out/\n*.go\n!\n\\", "sub/.gitignore": "!keep.go"})
    assert listed(tmp_path, ignore=True) == ["a.py", "lib/dist/g.js", "sub/keep.go", "web/src/f.ts"]
    assert listed(tmp_path / "sub", ignore=True) == ["keep.go"]
    assert listed(tmp_path / "sub") == ["e.go", "keep.go", "out/d.go"]
    assert listed(tmp_path / "sub/out", ignore=True) == ["d.go"]


def test_what_cannot_be_read_is_named_and_the_rest_is_scanned(tmp_path):
    folder = write(tmp_path / "app", {"ok.js": THROW, "hex.py": "# coding: hex\n", ".env": THROW})
    write(tmp_path, {"outside/secret.js": THROW, "app/big.js": "a\n" * 5_000_000})
    links = {"loop": ".", "self.py": "self.py", "out": "../outside", "env.js": ".env"}
    for name, target in (links | {"out.js": "../outside/secret.js"}).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.js")
    problems = []
    ((record,),) = scan([folder_codebase(folder)], problems.append)
    assert record.file_path == "ok.js" and all(problem.harmless for problem in problems)
    assert list(map(str, problems)) == [
        "loop: skipped, as it is a symlink loop",
        "out: skipped, as it is a symlink that leads out of the folder",
        "out.js: skipped, as it is a symlink that leads out of the folder",
        "self.py: skipped, as it is a symlink loop",
        "big.js: skipped, as it can't be parsed: it is over 8 MB",
        "hex.py: skipped, as it can't be parsed: hex is not a text encoding",
    ]


def test_paths_end_as_frames_do_and_versions_are_no_part_of_ids(tmp_path, monkeypatch):
    manifest = json.dumps({"version": "2.1.0", "repository": "github:acme/printer"})
    package = {"package.json": manifest, "dist/a.cjs": THROW, "dist/a.mjs": THROW}
    write(tmp_path / "node_modules/@acme/print", package)
    write(tmp_path, {"src/com/acme/Till.java": JAVA})
    with zipfile.ZipFile(tmp_path / "till-core-1.2-jre-sources.jar", "w") as jar:
        jar.writestr("com/acme/Till.java", JAVA)
    monkeypatch.chdir(tmp_path)
    targets = ["@acme/print", "src/com/acme/Till.java", "till-core-1.2-jre-sources.jar"]
    codebases = [locate(target, None) for target in targets]
    codebases += [replace(codebases[0], version="3"), replace(codebases[0], files={})]
    *records, nothing = map(list, scan(codebases, print))
    assert [(r.repo, r.file_path, r.as_given().get("version")) for (r,) in records] == [
        ("acme/printer", "@acme/print/dist/a.cjs", "2.1.0"),
        ("acme", "com/acme/Till.java", None),
        ("till-core", "com/acme/Till.java", "1.2-jre"),
        ("acme/printer", "@acme/print/dist/a.cjs", "3"),
    ]
    assert records[0][0].id == records[3][0].id and nothing == []


@pytest.mark.parametrize("lacks_its_tree", [False, True])
def test_a_clone_runs_none_of_its_programs(tmp_path, monkeypatch, lacks_its_tree):
    mark = tmp_path / "RAN"
    script, module = f"#!/bin/sh\n: > {mark}\n", f"open('{mark}', 'w')"
    clone = write(tmp_path / "clone", {"a.js": THROW, "bin/git": script, "pickle.py": module})
    (program := clone / "bin/git").chmod(0o755)
    git(clone, "init", "add .", "commit -m x", "remote add origin git@localhost:acme/shop.git")
    if lacks_its_tree:  # A partial clone would fetch it, with its own ssh.
        tree = subprocess.check_output(["git", "rev-parse", "HEAD^{tree}"], cwd=clone, text=True)
        (clone / ".git/objects" / tree[:2] / tree[2:].strip()).unlink()
        git(clone, "config remote.origin.promisor true")
    git(clone, *(f"config core.{name} {program}" for name in ("sshCommand", "pager", "fsmonitor")))
    monkeypatch.chdir(clone)
    monkeypatch.setenv("PATH", f"bin:{clone}/bin:{os.environ['PATH']}")
    ((record,),) = scan([locate(".", None)], print)
    assert record.repo == ("clone" if lacks_its_tree else "acme/shop") and not mark.exists()
