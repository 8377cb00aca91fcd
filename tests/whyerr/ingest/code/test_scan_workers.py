import subprocess
import sys
from pathlib import Path

import pytest

from index.errors import WhyerrError
from tests.support import until
from whyerr.ingest.code import workers
from whyerr.ingest.code.project import Project
from whyerr.ingest.code.scanning import scan, scan_all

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


def project(*names):
    return Project("key", "repo", dict.fromkeys(names, lambda: b"throw Error('out of paper')"))


def test_a_crash_costs_only_its_file(monkeypatch):
    monkeypatch.setattr(workers, "_START", FAULTY)
    (before,), (problem,), (after,) = scan(project("a.js", "crash.js", "b.js"))
    assert (before.file_path, problem.where, after.file_path) == ("a.js", "crash.js", "b.js")
    assert problem.harmless and "crashed" in problem.reason


def test_a_worker_that_cannot_start_stops_the_scan(monkeypatch):
    monkeypatch.setattr(workers, "_START", "pass")
    with pytest.raises(WhyerrError, match="Can't start a parser"):
        list(scan(project("a.js")))


def test_projects_come_in_order_and_are_read_only_a_little_ahead():
    projects = (project(f"{number}.js") for number in range(1000))
    results = scan_all(projects, print, print)
    assert [next(results)[0].file_path for _ in range(100)] == [f"{n}.js" for n in range(100)]
    results.close()
    assert len(list(projects)) > 800


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a busy worker ends with its file")
def test_no_worker_outlives_a_killed_scan():
    script = (
        f"from whyerr.ingest.code import Project, scan, workers; workers._START = {FAULTY!r}; "
        "list(scan(Project('key', 'repo', {'stuck.js': bytes})))"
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
