"""Every example in the manual runs, or else names only commands and options that exist.

Each page runs as one bash script, in a copy of docs/example, on an index of its own that has the
handbook. A code block's language says what happens to it:

    sh, bash          Its commands run, and must succeed.
    console           The same for the lines after `$ `. The others are their output.
    python            It runs. An `output` block after it is its output.
    any, title="X"    It is saved as the file X, for the commands that follow.
    json, yaml, ini   The whyerr commands in it are checked.
    text, nginx       It may hold no command.

`[…]` marks a cut in an output. A command that would need a service, or a path or address without
a stand-in here, is checked instead of run.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import takewhile
from pathlib import Path

import platformdirs
import pytest
import yaml

import whyerr
from tests.docs import manual
from tests.docs.manual import PAGES, ROOT, SHELL_LANGUAGES, Command
from tests.support import environment, loopback, serving, until

WRITE_KEY = "the-write-key"
# What the manual writes, by the stand-in that takes its place.
PLACES = {
    "server": r"(?:http://)?(?:localhost|127\.0\.0\.1):8000|https://whyerr\.example\.com",
    "site": r"https://(?:mirror|wiki)\.example\.com",
    "backups": r"/backups",
}
OUTSIDE = re.compile(r"""://|localhost|(?:^|[\s=<>'"])/\w""")
SAFE_PROGRAMS = {"whyerr", "python", "curl", "sh", "cat", "echo", "cd", "export", "unset"}
CONTAINER_PROGRAMS = {"docker", "podman", "buildah"}
# Nothing in their arguments is whyerr's.
OTHER_PROGRAMS = {".", "export", "git", "chgrp", "chmod", "createuser", "createdb", "pg_restore"}
# These wait for clients, need PostgreSQL, or download another model.
NEED_MORE = {"serve", "mcp", "upload", "rescue", "--store", "--model"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def stays_inside(text):
    """Return whether every address and absolute path in the text has a stand-in."""
    return not OUTSIDE.search(re.sub("|".join(PLACES.values()), "STAND-IN", text))


def can_run(command):
    def is_safe(words):
        if words[:2] == ["whyerr", "run"] and "--" in words:
            return is_safe(words[words.index("--") + 1 :])
        if words[0] == "curl" and not re.search(PLACES["server"], " ".join(words)):
            return False
        needs_more = NEED_MORE.intersection(word.partition("=")[0] for word in words)
        return words[0] in SAFE_PROGRAMS and words[:2] != ["python", "-m"] and not needs_more

    text = re.sub(r"\s#\s.*", "", command.text)
    return stays_inside(text) and all(map(is_safe, command.calls))


def options_in(words):
    ours = takewhile(lambda word: word != "--", words)
    return {found[1] for word in ours if (found := re.match(r"\[?(--[a-z][\w-]*)", word))}


def options_of(help_text):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", help_text, re.MULTILINE))


def unknown_to_whyerr(arguments, helps):
    """Return the command or the options that whyerr doesn't have."""
    name = arguments[0] if arguments and arguments[0][0] != "-" else ""
    if name == "COMMAND":
        return options_in(arguments) - set.intersection(*map(options_of, [*helps.values()][1:]))
    return options_in(arguments) - options_of(helps[name]) if name in helps else {name}


def source_of(module):
    path = ROOT / module.replace(".", "/")
    return (path / "__main__.py" if path.is_dir() else path.with_suffix(".py")).read_text()


def unknown_in(words, helps):
    """Return what a call that isn't run names, and the project lacks."""
    program, *arguments = words
    if Path(program).name == "whyerr":
        return unknown_to_whyerr(arguments, helps)
    if program == "scripts/serve":
        return unknown_to_whyerr(["serve", *arguments], helps)
    if program.startswith("scripts/"):
        source = (ROOT / program).read_text()
        source += "".join(map(source_of, re.findall(r"-m (bench\S*)", source)))
        return {option for option in options_in(arguments) if option not in source}
    if words[:2] == ["python", "-m"]:
        source = source_of(words[2])
        return {option for option in options_in(arguments) if f'"{option}"' not in source}
    if program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = re.findall(r"\w+", " ".join(re.findall(r"\[(.*?)\]", " ".join(arguments))))
        missing = {
            word for word in arguments if word.endswith(".txt") and not (ROOT / word).exists()
        }
        return missing | set(extras) - set(project["optional-dependencies"])
    if program in CONTAINER_PROGRAMS:
        assert (ROOT / "Dockerfile").exists()
        # whyerr's arguments follow the last word that names its image or its container.
        names = [n for n, word in enumerate(arguments) if re.fullmatch(r"whyerr(:[\w.]+)?", word)]
        starts = names and arguments[0] in ("run", "exec")
        return unknown_to_whyerr(arguments[names[-1] + 1 :], helps) if starts else set()
    assert program in OTHER_PROGRAMS, f"Say in {__name__} how to run or check `{program}`."
    return set()


def calls_in_data(block):
    """Return the whyerr commands of a block that is neither shell nor Python."""
    if block.language == "json":
        servers = json.loads(block.text).get("mcpServers", {})
        return [[server["command"], *server["args"]] for server in servers.values()]
    if block.language == "yaml":
        yaml.safe_load(block.text)
    if block.language in ("yaml", "ini"):
        return [shlex.split(line) for line in re.findall(r"\bwhyerr [a-z].*", block.text)]
    assert block.language in ("text", "nginx"), f"{block.where}: give the block a known language."
    assert not re.search(r"^\s*(\$|whyerr|curl) ", block.text, re.MULTILINE), (
        f"{block.where}: commands belong in a sh or console block."
    )
    return []


def sort_out(page):
    """Return a page's commands that run, and the calls that can only be checked."""
    to_run, to_check, previous = [], [], None
    for block in manual.blocks(page):
        if block.file_name:
            saving = f"printf %s {shlex.quote(block.text)} > {shlex.quote(block.file_name)}"
            to_run.append(Command(block.where, saving))
        elif block.language == "python":
            assert stays_inside(block.text), f"{block.where}: it names a place without a stand-in."
            to_run.append(Command(block.where, f"python -c {shlex.quote(block.text)}"))
        elif block.language == "output":
            assert previous == "python", f"{block.where}: output follows a python block."
            to_run[-1].shown = block.text
        elif block.language in SHELL_LANGUAGES:
            for command in manual.commands(block):
                if can_run(command):
                    to_run.append(command)
                else:
                    assert not command.shown, f"{block.where}: this output can't be checked."
                    to_check += command.calls
        else:
            to_check += calls_in_data(block)
        previous = block.language
    return to_run, to_check


@pytest.fixture(scope="module")
def running(tmp_path_factory, encoder, command):
    """A server with the handbook and one gap, and as its `copy` a backup of its index."""
    index = tmp_path_factory.mktemp("manual") / "index"
    with whyerr.open(index) as library:
        library.add(handbook=True)
    with serving(index, "--keep-gaps", WHYERR_WRITE_KEY=WRITE_KEY) as server:
        server.wait_until_embedded().ask("ERROR quota of 500 uploads exceeded for alice")
        key = {"Authorization": f"Bearer {WRITE_KEY}"}
        until(lambda: server.get("/api/gaps", headers=key).json()["gaps"])
        server.copy = index.with_name("copy")
        line = [command, "backup", server.copy, "--index", index]
        subprocess.run(line, env=environment(), check=True)
        yield server


def run_in_bash(commands, stand_ins, folder, variables):
    """Run the commands in one shell, and return each one's status and output."""
    script, results = "", Path(variables["HOME"], "results")
    results.mkdir()
    for number, command in enumerate(commands):
        text = command.text
        if "whyerr sync" in text and not re.search(PLACES["site"], text):
            text = text.replace("whyerr sync", "whyerr sync https://mirror.example.com")
        for name, pattern in PLACES.items():
            text = re.sub(pattern, stand_ins[name], text)
        script += f"{{ {text}\n}} > ~/results/{number} 2>&1 < /dev/null; echo $?\n"
    statuses = subprocess.check_output(["bash", "-c", script], cwd=folder, env=variables)
    outputs = [(results / str(number)).read_text() for number in range(len(commands))]
    # On a busy machine, a step lasts long enough to draw a progress bar.
    outputs = [re.sub(r".*\d%\|.*", "", output) for output in outputs]
    return list(zip(map(int, statuses.split()), outputs, strict=True))


@each_page
def test_the_examples_run_and_print_what_is_shown(page, running, command, site, tmp_path):
    commands = sort_out(page)[0]
    folder = shutil.copytree(ROOT / "docs/example", tmp_path / "docs/example")
    # The tutorial's own choice, so that it too is spared the seconds of filling an index.
    index = shutil.copytree(running.copy, tmp_path / "whyerr-tutorial")
    names = ("sgl-project/sglang", "pytorch/pytorch", "other/project")
    site.publish({name: [{"repo": name, "errorMessage": f"{name} broke"}] for name in names})
    stand_ins = {"server": running.url, "site": site.url, "backups": str(tmp_path / "backups")}

    # Whatever slipped past `can_run` and tried another host would arrive at this proxy.
    with loopback(lambda request: (502, {}, b"")) as proxy:
        strays = []
        proxy.verify_request = lambda _, client: strays.append(client)  # It then hangs up.
        path = [command.parent, Path(sys.executable).parent, os.environ["PATH"]]
        variables = environment(
            HOME=str(tmp_path),
            CDPATH=str(tmp_path),
            PATH=os.pathsep.join(map(str, path)),
            WHYERR_INDEX=str(index),
            WHYERR_WRITE_KEY=WRITE_KEY,
            # Loading the model is most of what a small `add` costs.
            WHYERR_NO_EMBED=str(page.name != "tutorial.md"),
            WHYERR_CACHE=os.environ.get("WHYERR_CACHE", platformdirs.user_cache_dir("whyerr")),
            **dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], proxy.url),
            no_proxy="127.0.0.1",
        )
        unwanted = ("WHYERR_STORE", "VIRTUAL_ENV", "CONDA_", "XDG_", "GITHUB_STEP_SUMMARY")
        variables = {k: v for k, v in variables.items() if not k.startswith(unwanted)}
        results = run_in_bash(commands, stand_ins, folder, variables)

    assert not strays
    for example, (status, output) in zip(commands, results, strict=True):
        report = f"{example.where}: `{example.text}` exited with {status}, and printed:\n{output}"
        explained = f" exited with status {status}.\nANSWERED" in output  # By `whyerr run`.
        assert status == 0 or explained, report
        if example.shown:
            assert manual.shows(example.shown, output), report
        else:
            assert not output.startswith(('{"error"', "NO-MATCH", "UNSURE")), report


@each_page
def test_the_examples_that_cannot_run_name_what_exists(page, helps):
    spans = [re.sub(r"^(\w+=\S* )+", "", span) for span in manual.code_spans(page)]
    inline = [
        span.split() for span in spans if re.match(r"whyerr |scripts/\w|python -m bench", span)
    ]
    calls = [*sort_out(page)[1], *inline]
    assert {" ".join(call): found for call in calls if (found := unknown_in(call, helps))} == {}


@each_page
def test_the_options_and_variables_in_the_text_exist(page, helps, sources):
    spans, examples = manual.code_spans(page), "".join(b.text for b in manual.blocks(page))
    # One that isn't whyerr's belongs to another program, which the page has an example of.
    known = set.union(*map(options_of, helps.values())) | options_in(examples.split())
    named = options_in(" ".join(span for span in spans if re.match(r"--\w", span)).split())
    assert named - known == set()
    variables = set(re.findall(r"WHYERR_[A-Z_]+", page.read_text()))
    assert (
        variables - set(re.findall(r"WHYERR_[A-Z_]+", sources + "".join(helps.values()))) == set()
    )


@pytest.fixture(scope="module")
def sources():
    """The code that reads the variables which belong to no option."""
    files = [ROOT.glob(f"{package}/**/*.py") for package in ("api", "whyerr", "index")]
    scripts = filter(Path.is_file, ROOT.glob("scripts/*"))
    return "".join(file.read_text() for group in (*files, scripts) for file in group)


def test_the_routes_in_the_text_exist(running):
    def plain(path):
        return re.sub(r"\{\w+\}", "{}", path)

    paths = running.get("/openapi.json").json()["paths"]
    served = {(method.upper(), plain(path)) for path in paths for method in paths[path]}
    spans = [span for page in PAGES for span in manual.code_spans(page)]
    found = [re.match(r"(GET|POST|PUT|DELETE) (/[^?\s]*)", span) for span in spans]
    named = {(route[1], plain(route[2])) for route in found if route}
    assert named and named - served == set()


def test_the_command_line_page_lists_every_command(helps):
    spans = manual.code_spans(ROOT / "docs/cli.md")
    assert set(helps) - {span.split()[1] for span in spans if span.startswith("whyerr ")} == {""}


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nwhyerr serve --no-such-option\n```",
        "```sh\nwhyerr frobnicate --store URL\n```",
        "```sh\nwhyerr run -- terraform apply --no-such-option | frobnicate\n```",
        "```sh\ncurl https://elsewhere.invalid/api/ask\n```",
        "```sh\npython -m bench.speed --no-such-option\n```",
        "```sh\npip install '.[no_such_extra]'\n```",
        "```console\n$ whyerr serve\nServing\n```",
        "```yaml\n- run: whyerr ask --no-such-option\n```",
        "```python\nimport whyerr\nwhyerr.open('/var/lib/whyerr')\n```",
        "```text\n$ whyerr ask\n```",
        "```zsh\nwhyerr ask\n```",
        "    whyerr ask",
        "Give `whyerr add --no-such-option`.",
    ],
)
def test_a_wrong_example_that_cannot_run_is_noticed(block, helps, tmp_path):
    (page := tmp_path / "page.md").write_text(block)
    with pytest.raises(AssertionError):
        test_the_examples_that_cannot_run_name_what_exists(page, helps)


def test_only_a_marked_cut_may_differ_from_the_output():
    assert manual.shows("ANSWERED\n[…]\n1. Do [1]\n", "ANSWERED\nThis is it.\n1.  Do [1]")
    assert not manual.shows("ANSWERED\n", "ANSWERED\nThis is it.")
    assert not manual.shows("ANSWERED\n[…]", "UNSURE\nANSWERED")
