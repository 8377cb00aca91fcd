"""Which torch `scripts/env` takes: real pip, in a tiny project, with a stand-in for PyTorch's index."""

import io
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import ROOT, loopback

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the choice")
PINNED = (ROOT / "constraints.txt").read_text().partition("torch==")[2].split()[0] + "+cpu"
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """import os, shutil
def build_editable(folder, *_, **__):
    return os.path.basename(shutil.copy("tiny-1-py3-none-any.whl", folder))
"""


def wheel(name, version):
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for file, text in files.items():
            archive.writestr(f"{name}-{version}.dist-info/{file}", text)
    return buffer.getvalue()


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)


@pytest.fixture
def pytorch():
    def respond(request):
        if request.path == "/cpu/torch/":
            names = [f"torch-{version}-py3-none-any.whl" for version in (PINNED, "99+cpu")]
            page = "".join(f'<a href="/{name}">{name}</a>' for name in names)
            return 200, {"Content-Type": "text/html"}, page.encode()
        if request.path.endswith(".whl"):
            return 200, {}, wheel("torch", request.path.split("-")[1].replace("%2B", "+"))
        return 404, {}, b""

    with loopback(respond) as server:
        yield server


@pytest.fixture
def clone(tmp_path):
    """On a machine without a GPU. Its environment borrows our pip, as installing one is slow."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "constraints.txt", tmp_path)
    (tmp_path / "pyproject.toml").write_text(PROJECT)
    (tmp_path / "backend.py").write_text(BACKEND)
    (tmp_path / "tiny-1-py3-none-any.whl").write_bytes(wheel("tiny", 1))
    venv.create(tmp_path / ".venv", symlinks=True)
    (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
    (packages / "pip").symlink_to(Path(find_spec("pip").origin).parent)
    program(tmp_path / ".venv/bin/pip", 'exec .venv/bin/python -m pip "$@"')
    program(tmp_path / "nvidia-smi", "exit 6")
    return tmp_path


def run(clone, script, address, **more):
    env = {
        "PATH": f"{clone}:{os.environ['PATH']}",
        "PYTHON": sys.executable,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_CACHE_DIR": "1",
        "WHYERR_TORCH_INDEX": address,
    }
    done = subprocess.run([clone / script], env=env | more, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr, {path.stem for path in clone.glob(".venv/lib/*/*/*.dist-info")}


def test_without_a_gpu_it_takes_the_pinned_cpu_build(clone, pytorch):
    said, installed = run(clone, "scripts/env", f"{pytorch.url}/cpu")
    assert installed == {"tiny-1", f"torch-{PINNED}"} and "larger" not in said


def test_when_that_fails_it_says_so_and_goes_on(clone, pytorch):
    said, installed = run(clone, "scripts/env", f"{pytorch.url}/gone")
    assert installed == {"tiny-1"} and "several GB larger" in said


@pytest.mark.parametrize("reason", ["gpu", "variable", "file"])
def test_a_gpu_or_an_index_of_pips_own_leaves_the_choice_to_pip(clone, pytorch, reason):
    (clone / "pip.conf").write_text(f"[global]\nextra-index-url = {pytorch.url}/ours\n")
    program(clone / "nvidia-smi", f"exit {int(reason != 'gpu')}")
    settings = {
        "variable": {"PIP_INDEX_URL": f"{pytorch.url}/ours"},
        "file": {"PIP_CONFIG_FILE": str(clone / "pip.conf")},
    }.get(reason, {})
    assert run(clone, "scripts/cpu-torch", f"{pytorch.url}/cpu", **settings) == ("", set())
    assert not pytorch.requests
