import re
import shlex
import subprocess

import pytest

from tests.support import forked_whyerr


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """The path of a quick `whyerr`, alone in a folder that can go on the PATH."""
    file = tmp_path_factory.mktemp("command") / "whyerr"
    file.write_text(f'#!/bin/sh\nexec {shlex.join(forked_whyerr())} "$@"\n')
    file.chmod(0o700)
    return file


@pytest.fixture(scope="session")
def helps(command):
    """What `--help` prints for each command, and under "" for whyerr itself."""

    def help_of(*words):
        return subprocess.check_output([command, *words, "--help"], text=True)

    own = help_of()
    names = re.findall(r"^  (\w+)", own.partition("Commands:")[2], re.MULTILINE)
    return {"": own} | {name: help_of(name) for name in names}
