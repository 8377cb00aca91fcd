"""Outgoing requests through a SOCKS5 proxy on loopback."""

import asyncio
import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from index.errors import WhyerrError
from tests.api.chat.chatting import completion
from tests.support import loopback, many
from whyerr.llm.client import LanguageModel, NoReply


class Relay(BaseRequestHandler):
    """To the port that is asked for, and only ever on loopback."""

    def handle(self):
        client = self.request
        client.recv(99)
        if not self.server.speaks_socks:
            return
        client.sendall(b"\5\0")
        self.server.ports.append(port := int.from_bytes(client.recv(99)[-2:]))
        client.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(("127.0.0.1", port)) as target:
            while data := (ready := select.select([client, target], [], [])[0][0]).recv(2**16):
                (target if ready is client else client).sendall(data)


@pytest.fixture
def proxy(monkeypatch):
    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.ports, server.speaks_socks, server.daemon_threads = [], True, True
        for name in ("no_proxy", "http_proxy", "all_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_sync(library, site, proxy):
    site.publish({"acme/web": many(3, "acme/web")})
    assert library.sync(site.url).changes["added"] == 3
    assert len(proxy.ports) == len(site.requests)
    proxy.speaks_socks = False
    with pytest.raises(WhyerrError, match="proxy"):
        library.sync(site.url)


def test_a_language_model(proxy, monkeypatch):
    monkeypatch.setattr("whyerr.outgoing.LOOPBACK", ())
    with loopback(lambda _: completion("Hello.")) as model:
        client = LanguageModel(model.url, "any")
        assert asyncio.run(client.complete([], 9)) == "Hello."
        assert proxy.ports == [model.server_port]
        proxy.speaks_socks = False
        with pytest.raises(NoReply, match="proxy"):
            asyncio.run(client.complete([], 9))
