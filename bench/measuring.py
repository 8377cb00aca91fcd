"""Time functions, commands and servers."""

import http.client
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil

WHYERR = str(Path(sys.executable).with_name("whyerr"))
_SERVING = r"Serving .* at \S+:(\d+)"
# A child's peak memory starts from its parent's, so a small process stands in between.
_PEAK_MEMORY = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def milliseconds(call: Callable[[str], object], texts: Sequence[str]) -> np.ndarray:
    """Return each call's time. A text is used once, so no cache has seen it."""
    for warm_up in ("my build stops with an odd warning", "ValueError: warming up failed"):
        call(warm_up)
    times = []
    for text in texts:
        started = time.perf_counter()
        call(text)
        times.append(1000 * (time.perf_counter() - started))
    return np.array(times)


def run(*command: object) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in MB."""
    os.sync()  # So that it doesn't pay for what came before.
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-S", "-c", _PEAK_MEMORY, *map(str, command)])
    return time.perf_counter() - started, int(output) / 1024


@contextmanager
def server(folder: Path, *arguments: object) -> Iterator[tuple[int, int]]:
    """Start a server, and yield its port and process id."""
    command = [WHYERR, "serve", "--index", str(folder), "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        port = next(m[1] for line in process.stderr if (m := re.match(_SERVING, line)))
        try:
            yield int(port), process.pid
        finally:
            process.terminate()


def server_memory(pid: int) -> float:
    """Return the resident MB of all a server's processes. What they share counts for each."""
    parent = psutil.Process(pid)
    family = [parent, *parent.children(recursive=True)]
    return float(sum(process.memory_info().rss for process in family) / 2**20)


def client(port: int, timeout: float = 60) -> Callable[[str], Any]:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)

    def ask(text: str) -> Any:
        body = json.dumps({"question": text}).encode()
        connection.request("POST", "/api/ask", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        assert response.status == 200, response.status
        return json.loads(response.read())

    return ask


def throughput(port: int, texts: Sequence[str], clients: int) -> float:
    """Return the answers a second when the texts are shared among this many clients."""

    def work(first: int) -> None:
        ask = client(port)
        for text in texts[first::clients]:
            ask(text)

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, range(clients)))
    return len(texts) / (time.perf_counter() - started)
