import json
import subprocess
import sys
import venv
import zipfile

import pytest

from index.provenance import Kind, Provenance
from rag.engine import Engine
from rag.model import Question
from tests.support import KEYFRAME, whyerr
from whyerr.ingest.code.locating import locate
from whyerr.ingest.code.python.file import python_errors
from whyerr.ingest.code.scanning import scan

SOURCE = '''open("IMPORTED", "w")
def load(keys, n):
    """Load.

    Raises:
        ValueError: If the keys don't fit
            the table.
        OSError: Never.
    """
    if len(keys) != n:
        raise ValueError(f"expected {n} shelf keys but found {len(keys)}")
'''


@pytest.mark.parametrize(
    ("code", "messages"),
    [
        ('raise E("a %s b" % x)', ["a %s b"]),
        ('raise E("a {} b {n}".format(x, n=1))', ["a {} b {n}"]),
        ('raise E("a " + str(x) + f" b {y!r:>3}")', ["a {x} b {y}"]),
        ('m = "a"\nm += f" {x}"\nraise E(m)', ["a {x}"]),
        ('m = "old"\nm = "new"\nraise E(m)', ["new"]),
        ('if x:\n  m = "a"\nelse:\n  m = "b"\nraise E(m)', ["a", "b"]),
        ('def f():\n  raise E(M % 1)\nM = "later %d"', ["later %d"]),
        ('M = "constant"\ndef f(M):\n  raise E(M)', ["{M}"]),
        ('class C:\n  M = "own"\n  def f(self):\n    raise E(self.M)', ["own"]),
        ('raise HTTPException(404, detail=_("gone"))', ["gone"]),
        ('assert x, "a"\nassert y\nraise E\nraise E()\nraise SystemExit(1)', ["a"]),
        (
            'logger.error("a %s", x)\nself._log.critical("b")\nlogger.info("c")\nparser.error("d")',
            ["a %s", "b"],
        ),
    ],
)
def test_messages_are_resolved(code, messages):
    assert [error["errorMessage"] for error in python_errors(code.encode())] == messages


@pytest.mark.parametrize(
    ("code", "condition"),
    [
        ('assert a == b, "m"', "a != b"),
        (
            'if a:\n  pass\nelif b is None:\n  pass\nelse:\n  raise E("m")',
            "not a and b is not None",
        ),
        ('if a:\n  try:\n    f()\n  except E:\n    raise E("m")', None),
        ('if a:\n  def f():\n    raise E("m")', None),
    ],
)
def test_guards(code, condition):
    assert python_errors(code.encode())[0]["guardCondition"] == condition


@pytest.mark.parametrize(
    "doc", [":raises E: If wet.\n:param x: y", "Raises\n------\nE\n    If wet.\nF\n    No."]
)
def test_other_docstring_styles(doc):
    assert (
        python_errors(f'def f():\n  """Do.\n\n{doc}"""\n  raise E("m")'.encode())[0]["raisesDoc"]
        == "If wet."
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_source_reads_alike_however_it_was_saved(encoding):
    assert python_errors(SOURCE.replace("\n", "\r\n").encode(encoding)) == python_errors(
        SOURCE.encode()
    )


def test_a_package_in_another_environment_answers_its_own_traceback(index, tmp_path):
    venv.create(tmp_path / "env")
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    for name, text in {
        "shelf/__init__.py": SOURCE,
        "shelf/old.py": "print 'two'",
        "shelf_kit-1.0.dist-info/METADATA": "Name: shelf-kit\nProject-URL: Source, https://github.com/acme/shelf\n",
        "shelf_kit-1.0.dist-info/RECORD": "shelf/__init__.py,,\nshelf/old.py,,\n",
    }.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text)
    done = whyerr(
        index, "scan", "shelf-kit", "--python", tmp_path / "env", "--no-embed", cwd=tmp_path
    )
    assert "shelf/old.py" in done.stderr and not (tmp_path / "IMPORTED").exists()
    crash = subprocess.run(
        [tmp_path / "env/bin/python", "-c", "import shelf; shelf.load([], 2)"],
        capture_output=True,
        cwd=tmp_path,
    )
    answer = json.loads(whyerr(index, "ask", "--json", stdin=crash.stderr).stdout)
    match = answer["matches"][0]
    assert (answer["verdict"], match["repo"], match["url"]) == ("answered", "acme/shelf", None)
    assert match["values"] == {"n": "2", "len(keys)": "0"}
    for text in (
        "raised in `load` when `len(keys) != n`",
        "If the keys don't fit the table.",
        "shelf/__init__.py:11",
    ):
        assert text in answer["answer"]

    (site / "shelf/__init__.py").write_text("raise OSError('something else')")
    again = whyerr(index, "scan", "shelf", "--no-embed", env={"VIRTUAL_ENV": str(tmp_path / "env")})
    assert "1 added, 1 removed" in again.stdout


def test_only_files_that_the_repository_has_get_links(tmp_path):
    (package := tmp_path / "src/shelf").mkdir(parents=True)
    for name in ("kept.py", "edited.py"):
        (package / name).write_text(SOURCE)
    for command in (
        "init",
        "add .",
        "-c user.name=t -c user.email=t@example.com commit -m x",
        "remote add origin https://me:secret@github.com/acme/shelf.git",
    ):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    (package / "edited.py").write_text(f"\n{SOURCE}")
    (package / "kept.py").write_text(SOURCE, newline="\r\n")  # As git checks it out on Windows.
    codebase = locate(str(package), None)
    ((edited, kept),) = scan([codebase], print)
    assert (
        kept.source_url
        == f"https://github.com/acme/shelf/blob/{codebase.commit}/src/shelf/kept.py#L11"
    )
    assert edited.source_url is None


@pytest.mark.parametrize("name", ["sglang", "sgl-project/sglang"])
def test_a_scanned_record_and_a_documented_one_show_as_one(library, tmp_path, name):
    library.prepare(handbook=False)
    seed = library.reader.lookup.record(KEYFRAME)
    path = seed.file_path.removeprefix("python/")
    with zipfile.ZipFile(wheel := tmp_path / "sglang-1-py3-none-any.whl", "w") as archive:
        archive.writestr(path, f"raise ValueError({seed.error_message!r})")
    (scanned,) = scan([locate(str(wheel), sys.executable)], print)
    records = [record.model_copy(update={"repo": name}) for record in scanned]
    library.writer.replace(records, Provenance(Kind.SCAN, "sglang"))
    trace = f'  File "/env/site-packages/{path}", line 1, in f\nValueError: {seed.error_message}'
    answer = Engine(library.reader).ask(Question(question=trace))
    same = [match for match in answer.matches if match.message == seed.error_message]
    assert answer.verdict == "answered" and [(m.id, m.other_places) for m in same] == [
        (KEYFRAME, 0)
    ]


def test_an_unknown_package_names_the_next_step(index):
    assert "--python" in whyerr(index, "scan", "no_such_package_here", status=1).stderr
