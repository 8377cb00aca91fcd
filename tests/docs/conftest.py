import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support import environment


@pytest.fixture(scope="session")
def command():
    """The path of a quick `whyerr`, alone in a folder that can go on the PATH."""
    script = str(Path(__file__).with_name("forking.py"))
    with TemporaryDirectory() as folder:  # A socket's path must be short.
        address, file = f"{folder}/socket", Path(folder, "whyerr")
        caller = shlex.join([sys.executable, "-IS", script, address])
        file.write_text(f'#!/bin/sh\nexec {caller} -- "$@"\n')
        file.chmod(0o700)
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        line = [sys.executable, "-P", script, address]
        with subprocess.Popen(line, env=environment(), **streams) as process:
            try:
                assert process.stdout.readline() == b"ready\n"
                yield file
            finally:
                process.kill()


@pytest.fixture(scope="session")
def helps(command):
    """What `--help` prints for each command, and under "" for whyerr itself."""

    def help_of(*words):
        return subprocess.check_output([command, *words, "--help"], text=True)

    own = help_of()
    names = re.findall(r"^  (\w+)", own.partition("Commands:")[2], re.MULTILINE)
    return {"": own} | {name: help_of(name) for name in names}
