"""Who printed a paste, and whom a question names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag.parse import parse
from rag.parse.tools import TOOL_NAMED, TOOLS


def printed_by(text):
    printer = parse(text).printer
    return printer.name, sorted(tool.name for tool in printer.tools), printer.platform


@pytest.mark.parametrize(
    ("paste", "name", "tools", "platform"),
    [
        ("$ pip isntall flask\nERROR: unknown command", "pip", ["flask", "pip", "python"], ""),
        ("(venv) ana@box:~/app$ sudo ./gradlew test\nerror: no", "gradlew", ["gradle", "jvm"], ""),
        ("PS C:\\app> terraform plan\nError: no", "terraform", ["terraform"], "Windows"),
        ("[root@box ~]# dnf update\nError: no", "dnf", ["dnf"], ""),
        ("$ acmectl deploy\nerror: no", "acmectl", ["acmectl"], ""),
        ("$ ./server\nerror: no", "", [], ""),
        ("grep: orders.csv: No such file or directory", "grep", ["coreutils", "shell"], ""),
        ("error: file not found: A.java\nUsage: javac <options>", "javac", ["jvm"], ""),
        ("npm error code E500", "npm", ["javascript", "npm"], ""),
        ("/Users/ana/a.c:3:1: error: no", "c", ["c"], "macOS"),
        ("redis.exceptions.ResponseError: no", "redis", ["redis"], ""),
        ('  File "/v/site-packages/celery/a.py", line 1, in f\nValueError: no', "celery", ["celery", "python"], ""),
        ("run.sh: line 3: 4242 Segmentation fault      python3 a.py", "python3", ["python", "shell"], ""),
        ("$ docker build .\n#5 0.3 npm error code E500", "npm", ["docker", "javascript", "npm"], ""),
        ("the build of my Next.js app hangs", "next.js", ["javascript", "nextjs", "react"], ""),
        ("go mod tidy says a path differs", "go", ["go"], ""),
        ("my requests go to the node that I can't find or make sense of", "", [], ""),
    ],
)  # fmt: skip
def test_the_printer_is_read_off_the_paste(paste, name, tools, platform):
    assert printed_by(paste) == (name, tools, platform)


def test_each_failure_of_a_log_has_its_own_printer():
    log = "$ cargo build\nerror: no cake\n$ helm install a\nError: no tea\n"
    assert [one.paste.printer.name for one in parse(log).failures] == ["cargo", "helm"]


def test_no_name_is_two_tools_and_each_parent_is_one():
    assert len(TOOL_NAMED) == sum(1 + len(tool.aliases) for tool in TOOLS)
    assert {tool.parent for tool in TOOLS} - {""} <= {tool.name for tool in TOOLS}


@given(st.lists(st.sampled_from(["$ ", "git", "./a", " ", "\n", ": ", "line 3", "C:\\", ">", "é", "npm ERR!"]), max_size=30))  # fmt: skip
def test_a_printer_has_a_name_if_it_has_tools(pieces):
    printer = parse("".join(pieces)).printer
    assert bool(printer.name) == bool(printer.tools)
