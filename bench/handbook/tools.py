"""The tools that reproductions need: where they are, and which versions."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

INSTALLED = Path(__file__).parents[2] / ".tools"
# By the name that a reproduction needs: the tool's own name, and how to ask for its version.
_PROGRAMS = {
    "python": ("Python", "python --version"),
    "node": ("Node", "node --version"),
    "java": ("Java", "javac -version"),
    "maven": ("Maven", "mvn --version"),
    "gradle": ("Gradle", "gradle --version"),
    "go": ("Go", "go version"),
    "rust": ("Rust", "rustc --version"),
    "gcc": ("GCC", "gcc -dumpfullversion"),
    "g++": ("G++", "g++ -dumpfullversion"),
    "make": ("GNU Make", "make --version"),
    "cmake": ("CMake", "cmake --version"),
    "ssh": ("OpenSSH", "ssh -V"),
    "sshd": ("OpenSSH", "ssh -V"),
    "openssl": ("OpenSSL", "openssl version"),
    "dig": ("dig", "dig -v"),
    "coreutils": ("GNU coreutils", "ls --version"),
    "postgresql": ("PostgreSQL", "postgres --version"),
    "mariadb": ("MariaDB", "mariadbd --version"),
    "sqlite": ("SQLite", "sqlite3 --version"),
    "redis": ("Redis", "redis-server --version"),
    "nginx": ("nginx", "nginx -v"),
    **{
        name: (name, f"{name} --version")
        for name in "bash cargo curl git gzip jq npm sed tar".split()
    },
}
_NODE_PACKAGES = {"typescript": "TypeScript", "react": "React", "jsdom": "jsdom"}


@cache
def search_path() -> str:
    folders = [
        Path(sys.executable).parent,
        *INSTALLED.glob("*/bin"),
        INSTALLED / "node_modules/.bin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:],
        *os.environ["PATH"].split(os.pathsep),
        "/usr/sbin",
    ]
    return os.pathsep.join(map(str, folders))


@cache
def describe(need: str) -> str | None:
    """Such as "Node 20.20", or None if it is missing. Any other name is a Python package's."""
    if need in _PROGRAMS:
        name, command = _PROGRAMS[need]
        said = _output(command.split()) if need != "sshd" or which("sshd") else ""
    elif need in _NODE_PACKAGES:
        name, file = _NODE_PACKAGES[need], INSTALLED / "node_modules" / need / "package.json"
        said = json.loads(file.read_text())["version"] if file.exists() else ""
    else:
        name = need
        said = next((found.version for found in metadata.distributions(name=need)), "")
    version = re.search(r"\d+\.\d+", said)
    return f"{name} {version[0]}" if version else None


def which(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def _output(command: list[str]) -> str:
    if not which(command[0]):
        return ""
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PATH": search_path()}
    )
    return done.stdout + done.stderr
