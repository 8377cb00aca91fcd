"""Nothing reports home, in any process."""

import json
import os
import subprocess
import sys

import platformdirs

from tests.postgres import program
from tests.support import WHYERR, environment, serving

QUESTION = "my server will not start as something else has its port"
# ONNX Runtime makes its first upload about eight seconds after it is loaded.
USE = f"""
import subprocess, sys, time, urllib.request
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
def whyerr(*words):
    return [{WHYERR!r}, *words, "--no-handbook"]
subprocess.run(whyerr("learn", "project"), check=True)
server = subprocess.Popen(whyerr("serve", "--port", "8765"), stderr=subprocess.PIPE, text=True)
next(line for line in server.stderr if line.startswith("Serving"))
loaded = time.monotonic()
subprocess.run(whyerr("ask", {QUESTION!r}), check=True)
program = "import whyerr, onnxruntime; print(whyerr.open().ask(%r).verdict)" % {QUESTION!r}
subprocess.run([sys.executable, "-c", program], check=True)
urllib.request.urlopen("http://127.0.0.1:8765/api/ask?q=the+kiln+is+too+hot").read()
time.sleep(max(0, loaded + 11 - time.monotonic()))
server.terminate()
server.wait()
"""


def untouched(**more):
    """The environment of a user who has turned nothing off, and has no proxy."""
    given = environment(**more).items()
    return {k: v for k, v in given if "TELEMETRY" not in k and not k.upper().endswith("_PROXY")}


def test_ask_learn_and_serve_attempt_no_connection(tmp_path, encoder):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/kiln.py").write_text("raise ValueError('the kiln has overheated')\n")
    home, trace = tmp_path / "home", tmp_path / "trace"
    program("ip")
    command = [program("unshare"), "--map-root-user", "--net", program("strace"), "--seccomp-bpf"]
    command += ["-f", "-o", trace, "-e", "trace=connect,sendto,sendmmsg", sys.executable, "-c", USE]
    models = os.environ.get("WHYERR_CACHE") or platformdirs.user_cache_dir("whyerr")
    env = untouched(HOME=str(home), XDG_CACHE_HOME=str(home), WHYERR_CACHE=models)
    env |= {"WHYERR_INDEX": str(tmp_path / "index")}
    env.pop("VIRTUAL_ENV", None)
    subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=200)
    (ours,) = [line for line in trace.read_text().splitlines() if "AF_INET" in line]
    assert "htons(8765)" in ours
    assert not list(home.rglob("*")), "a device's id, or a queue of events"


def test_the_hub_is_told_nothing_of_the_environment():
    show = "from huggingface_hub.utils import build_hf_headers as h; print(h()['user-agent'])"
    for start in ("import whyerr", "import huggingface_hub.utils, whyerr; whyerr.Library"):
        command = [sys.executable, "-c", f"{start}; {show}"]
        agent = subprocess.run(command, env=untouched(), capture_output=True, text=True).stdout
        assert "hf_hub/" in agent and "torch" not in agent


def test_a_command_under_run_keeps_its_own_environment():
    done = subprocess.run([WHYERR, "run", "--", "env"], env=untouched(), capture_output=True)
    assert b"PATH=" in done.stdout and b"TELEMETRY" not in done.stdout


PROVIDER = """
import os
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
out = open(os.environ["SPANS"], "a", buffering=1)
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter(out=out)))
trace.set_tracer_provider(provider)
trace.get_tracer("host").start_span("the host's own").end()
"""


def test_an_opentelemetry_provider_in_the_process_gets_nothing(index, tmp_path, encoder):
    (tmp_path / "sitecustomize.py").write_text(PROVIDER)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    spans = tmp_path / "spans"
    call = {"name": "ask", "arguments": {"question": "kiln"}}
    with serving(index, "--no-handbook", anew=True, PYTHONPATH=path, SPANS=str(spans)) as server:
        server.get("/api/ask?q=kiln").raise_for_status()
        server.post(
            "/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
            headers={"Accept": "application/json, text/event-stream"},
        ).raise_for_status()
        server.get("/healthz")  # A request's span ends after its reply.
    names = {line for line in spans.read_text().splitlines() if line.startswith('    "name"')}
    assert names == {f"""    "name": {json.dumps("the host's own")},"""}
