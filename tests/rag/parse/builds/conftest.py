import pytest

from index.provenance import ADDED
from tests.support import WordEncoder, record
from whyerr import Library

RECORDS = {
    "curl": "Failed to connect to {host} port {port} after {time} ms: Connection refused",
    "port": "listen EADDRINUSE: address already in use {address}",
    "dbus": "Failed to connect to the bus: Could not parse server address",
    "expects": "expected {left} to equal {right}",
    "cuda": "Torch not compiled with CUDA enabled",
}


@pytest.fixture(scope="package")
def ask(tmp_path_factory):
    library = Library.open(tmp_path_factory.mktemp("builds"), encoder=WordEncoder())
    known = [record(text, id=id_, solutions=["Mend it."], filePath="a.c") for id_, text in RECORDS.items()]  # fmt: skip
    library.writer.add(known, ADDED)
    return library.ask
