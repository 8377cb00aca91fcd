"""The lock is whole, and `scripts/env` follows it: real pip, a tiny project, a stand-in index."""

import io
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT, loopback

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the choice")
LOCK = (ROOT / "constraints.txt").read_text()
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """import os, shutil
from importlib import metadata
def build_editable(folder, *_, **__):
    with open("built-with", "w") as file:
        file.writelines(found.version for found in metadata.distributions(name="hatchling"))
    return os.path.basename(shutil.copy("tiny-1-py3-none-any.whl", folder))
"""


def applies(requirement, extras=()):
    marker = requirement.marker
    return not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras))


def pins(lock):
    """Return the version of each package that the lock pins for this platform and Python."""
    lines = [Requirement(line) for line in lock.splitlines() if not line.startswith("#")]
    return {pin.name: str(pin.specifier).removeprefix("==") for pin in lines if applies(pin)}


@cache
def needs(name, version):
    """Return the requirements of a package, or none if that version of it isn't installed."""
    for installed in metadata.distributions(name=name):
        if installed.version.partition("+")[0] == version:
            return [Requirement(line) for line in installed.requires or []]
    return []


def unlocked(lock):
    """Return the requirements, direct or transitive, that the lock lacks or contradicts."""
    project, pinned = PYPROJECT["project"], pins(lock)
    groups = [
        PYPROJECT["build-system"]["requires"],
        project["dependencies"],
        *project["optional-dependencies"].values(),
    ]
    direct = [Requirement(line) for group in groups for line in group]
    waiting, seen, unmet = set(filter(applies, direct)), set(), set()
    while waiting := waiting - seen:
        seen.add(requirement := waiting.pop())
        name = canonicalize_name(requirement.name)
        if name == project["name"]:
            continue
        if name not in pinned or not requirement.specifier.contains(pinned[name], prereleases=True):
            unmet.add(name)
            continue
        waiting |= {need for need in needs(name, pinned[name]) if applies(need, requirement.extras)}
    return unmet


def test_the_lock_meets_every_requirement():
    assert not unlocked(LOCK), "Run scripts/lock."


@pytest.mark.parametrize("name", ["fastapi", "hatchling", "starlette"])
@pytest.mark.parametrize("line", ["", "{}==0.0.1\n"], ids=["missing", "too old"])
def test_a_direct_build_or_transitive_pin_that_is_wrong_is_noticed(name, line):
    assert name in unlocked(re.sub(rf"(?m)^{name}==.*\n", line.format(name), LOCK))


def test_the_lock_holds_only_plain_pins():
    """An address, a path, an option of pip's or a label such as +cpu would fail elsewhere."""
    plain = re.compile(r"[a-z0-9-]+==[a-z0-9.]+( ; [\w .'()<>=!*]+)?|#[\w :]*(scripts/lock)?")
    assert [line for line in LOCK.splitlines() if not plain.fullmatch(line)] == []


CPU_TORCH = pins(LOCK)["torch"] + "+cpu"


def wheel(name, version, more=""):
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}",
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
            names = [f"torch-{version}-py3-none-any.whl" for version in (CPU_TORCH, "99+cpu")]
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


@linux_only
def test_without_a_gpu_it_takes_the_pinned_cpu_build(clone, pytorch):
    said, installed = run(clone, "scripts/env", f"{pytorch.url}/cpu")
    assert installed == {"tiny-1", f"torch-{CPU_TORCH}"} and "larger" not in said


@linux_only
def test_when_that_fails_it_says_so_and_goes_on(clone, pytorch):
    said, installed = run(clone, "scripts/env", f"{pytorch.url}/gone")
    assert installed == {"tiny-1"} and "several GB larger" in said


@linux_only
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


def test_the_lock_decides_the_dependencies_and_the_build_backend(clone):
    pinned = pins(LOCK)
    for name in ("hatchling", "click"):
        for version in (pinned[name], "99"):
            (clone / f"{name}-{version}-py3-none-any.whl").write_bytes(wheel(name, version))
    (clone / "tiny-1-py3-none-any.whl").write_bytes(wheel("tiny", 1, "Requires-Dist: click\n"))
    (clone / "pyproject.toml").write_text(PROJECT.replace("[]", '["hatchling"]'))
    _, installed = run(clone, "scripts/env", "", PIP_NO_INDEX="1", PIP_FIND_LINKS=clone.as_uri())
    assert installed == {"tiny-1", f"click-{pinned['click']}"}
    assert (clone / "built-with").read_text() == pinned["hatchling"]
