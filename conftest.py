"""How the suite is run, whatever starts it. The shared fixtures are in tests/conftest.py."""

import compileall
import gc
import os
import signal
from functools import cache

import pytest

# Workers take whole files, so a long one that starts last leaves the others idle.
LONGEST_FIRST = [
    "tests/rag/quality/",
    "tests/api/web/test_page",
    "tests/index/store/postgres/",
    "tests/api/http/test_http.py",
    "tests/index/store/test_crashes.py",
    "tests/index/embedding/test_encoder.py",
    "tests/api/cli/test_cli.py",
    "tests/whyerr/ingest/project/test_learn.py",
    "tests/whyerr/test_telemetry.py",
    "tests/api/",
    "tests/index/test_",
    "tests/whyerr/feedback/",
]

# `--quick` leaves out these, and whatever needs PostgreSQL or the real model.
SLOW = (
    "tests/api/",
    "tests/docs/test_examples.py",
    "tests/index/store/test_crashes.py",
    "tests/index/test_permissions.py",
    "tests/index/test_writer.py::test_the_compressed_search",
    "tests/rag/parse/test_pastes.py::test_a_megabyte",
    "tests/scripts/",
    "tests/whyerr/ingest/project/",
    "tests/whyerr/test_interface.py",
    "tests/whyerr/feedback/test_writing.py",
    "tests/whyerr/ingest/code/test_scan_programs.py",
    "tests/whyerr/ingest/errlookup/test_sync.py",
    "tests/whyerr/test_telemetry.py",
)

# Before NumPy loads, here or in a child: its idle threads spin, and the cores are taken.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run the one-minute subset.")


def pytest_configure(config):
    # A background job ignores Ctrl-C, nohup a hang-up, and children inherit that. A handler that
    # does nothing shields the suite as well, but leaves its children as they are under a terminal.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    gc.set_threshold(20_000)  # Or it sweeps through every imported library again and again.
    if not hasattr(config, "workerinput"):
        # Under PYTHONDONTWRITEBYTECODE, each of hundreds of processes would compile whyerr anew.
        for package in ("api", "index", "rag", "whyerr"):
            compileall.compile_dir(config.rootpath / package, quiet=2)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, as many tests wait for a server or a browser."""
    from index.cores import usable_cores

    return usable_cores() + 1


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        needs = {"encoder", "postgres_server"}.intersection(item.fixturenames)
        return needs or "postgres" in item.nodeid or item.nodeid.startswith(SLOW)

    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]

    def place(item):
        return [not item.nodeid.startswith(start) for start in LONGEST_FIRST]

    items.sort(key=place)


@pytest.fixture(scope="session", autouse=True)
def _parse_each_handbook_file_once():
    """Parsing is most of the seconds that seeding an index takes."""
    from whyerr.ingest import handbook

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(handbook, "_read_subject", cache(handbook._read_subject))
        yield
