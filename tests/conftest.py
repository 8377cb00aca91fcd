import os

import pytest
from hypothesis import HealthCheck, settings

from index.embedding import DEFAULT_MODEL
from index.embedding.loading import load_encoder
from tests.postgres import Postgres
from tests.support import HOSTILE, SEED_FILES, Dataset, WordEncoder, loopback, serving, write_lines
from whyerr.library import Library

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=150,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
os.environ.pop("WHYERR_STORE", None)  # No test may reach the developer's own.


@pytest.fixture(scope="session")
def encoder():
    """The real model. The first run downloads and exports it."""
    return load_encoder(DEFAULT_MODEL)


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """A test that stops it has it running again by its end."""
    yield postgres_server
    postgres_server.clear()


@pytest.fixture
def store(request, monkeypatch):
    """None, unless the test is marked `both_stores`. Commands get it from the environment."""
    if getattr(request, "param", "embedded") == "embedded":
        return None
    url = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("WHYERR_STORE", url)
    return url


@pytest.fixture
def index(tmp_path, store):
    return tmp_path / "index"


@pytest.fixture
def library(index, store):
    return Library.open(index, encoder=WordEncoder(), store=store)


@pytest.fixture(scope="session")
def server(tmp_path_factory, encoder):
    """The seeds and one hostile record, with Slack turned on."""
    folder = tmp_path_factory.mktemp("server")
    paths = [*SEED_FILES, write_lines(folder / "hostile.jsonl", [HOSTILE])]
    options = [
        "--slack-response-host",
        "127.0.0.1",
        "--allowed-host",
        "why.example.com",
        "--no-auth",
    ]
    with serving(folder / "index", *paths, *options, SLACK_SIGNING_SECRET="hush") as running:
        yield running.wait_until_embedded()


@pytest.fixture
def site():
    dataset = Dataset()
    with loopback(dataset.respond) as running:
        dataset.url, dataset.requests = running.url, running.requests
        yield dataset
