"""Run each statement of a file as a user's program, and print its failures as JSON.

This runs in a process of its own, and knows nothing of whyerr.
"""

import ast
import json
import linecache
import re
import sys
import traceback
import warnings
from pathlib import Path

PROGRAM = "/srv/app/main.py"


def failures(text):
    lines = text.splitlines()
    # The notes say what the answer is, so a traceback must not quote them.
    shown = [line.partition("  # ")[0] + "\n" for line in lines]
    linecache.cache[PROGRAM] = (len(text), None, shown, PROGRAM)
    names = {"__name__": "__main__"}
    for statement in ast.parse(text).body:
        try:
            exec(compile(ast.Module([statement], []), PROGRAM, "exec"), names)
        except Exception as error:
            error.__traceback__ = error.__traceback__.tb_next
            yield {
                "snippet": " ".join(ast.unparse(statement).split()),
                "note": lines[statement.lineno - 1].partition("  # ")[2],
                "traceback": portable(traceback.format_exception(error)),
                "message": portable(traceback.format_exception_only(error)),
                "raised_at": list(raising_lines(error)),
            }


def raising_lines(error):
    """The file and line of the error, and then those of each cause that its traceback shows."""
    while error:
        frames = traceback.extract_tb(error.__traceback__)
        yield (frames[-1].filename, frames[-1].lineno) if frames else ("", 0)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def portable(lines):
    """Without what differs between machines and runs."""
    text = re.sub(r'[^"\s]*/site-packages/', "/srv/venv/lib/python3/site-packages/", "".join(lines))
    text = text.replace(sys.base_prefix + "/lib/", "/usr/lib/").replace(str(Path.cwd()), "/srv/app")
    return re.sub(r"0x[\da-f]{8,}", "0x7f3a5c2e1d90", text).rstrip()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = list(failures(Path(sys.argv[1]).read_text(encoding="utf-8")))
    Path(sys.argv[2]).write_text(json.dumps(found))
