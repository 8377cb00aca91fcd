import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from index.errors import WhyerrError
from tests.support import until
from whyerr.ingest.code import workers
from whyerr.ingest.code.codebase import Codebase
from whyerr.ingest.code.scanning import scan
from whyerr.ingest.validation import Problem

# A worker whose parser dies on one file, and on another says who it is and never ends.
FAULTY = workers._START.replace(
    "serve()",
    """import os
module = sys.modules[serve.__module__]
def parse(path, data, real=module.parse):
    if path == "crash.js":
        os.kill(os.getpid(), 9)
    if path == "stuck.js":
        print(os.getpid(), file=sys.stderr, flush=True)
        sum(range(10**15))
    return real(path, data)
module.parse = parse
serve()""",
)


def codebase(*names):
    return Codebase("key", "repo", dict.fromkeys(names, lambda: b"throw Error('out of paper')"))


def test_a_crash_costs_only_its_file(monkeypatch):
    monkeypatch.setattr(workers, "_START", FAULTY)
    problems = []
    ((before, after),) = scan([codebase("a.js", "crash.js", "b.js")], problems.append)
    (problem,) = problems
    assert (before.file_path, problem.where, after.file_path) == ("a.js", "crash.js", "b.js")
    assert problem.harmless and "crashed" in problem.reason


def test_a_parser_that_hangs_costs_only_its_file(monkeypatch):
    start = FAULTY.replace("\nserve()", "\nmodule._SECONDS_PER_FILE = 1\nserve()")
    monkeypatch.setattr(workers, "_START", start)
    problems, files = [], {"stuck.js": bytes, "b.py": lambda: b"raise E('out of paper')"}
    ((record,),) = scan([Codebase("key", "repo", files)], problems.append)
    assert record.file_path == "b.py" and "hung" in problems[0].reason


def test_a_codebase_of_many_batches_is_one_result():
    names, listing = [f"{number}.js" for number in range(200)], Problem("link", "skipped")
    problems, progress = [], []
    large = replace(codebase(*names), problems=(listing,))
    (records,) = scan([large], problems.append, lambda *counts: progress.append(counts))
    assert [record.file_path for record in records] == names and problems == [listing]
    assert progress[0] < progress[-1] == (200, 200)


def test_a_worker_imports_no_heavy_library():
    script = f"import sys, {workers.__name__}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert workers.__name__ in loaded and not {"numpy", "pydantic", "pathspec"} & set(loaded)


def test_a_worker_that_cannot_start_stops_the_scan(monkeypatch):
    monkeypatch.setattr(workers, "_START", "pass")
    with pytest.raises(WhyerrError, match="Can't start a parser"):
        list(scan([codebase("a.js")], print))


def test_codebases_come_in_order_and_are_read_only_a_little_ahead():
    codebases = (codebase(f"{number}.js") for number in range(1000))
    results = scan(codebases, print)
    assert [next(results)[0].file_path for _ in range(100)] == [f"{n}.js" for n in range(100)]
    results.close()
    assert len(list(codebases)) > 800


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a busy worker ends with its file")
def test_no_worker_outlives_a_killed_scan():
    script = (
        "from whyerr.ingest.code import codebase, scanning, workers; "
        f"workers._START = {FAULTY!r}; "
        "list(scanning.scan([codebase.Codebase('key', 'repo', {'stuck.js': bytes})], print))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as parent:
        status = Path(f"/proc/{int(parent.stderr.readline())}/status")
        parent.kill()

    def is_gone():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    until(is_gone, 5)
