import shlex

import pytest

from tests.support import forked_whyerr


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """The path of a quick `whyerr`, alone in a folder that can go on the PATH."""
    file = tmp_path_factory.mktemp("command") / "whyerr"
    file.write_text(f'#!/bin/sh\nexec {shlex.join(forked_whyerr())} "$@"\n')
    file.chmod(0o700)
    return file
