import pytest

from tests.support import WordEncoder
from whyerr import Library


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def node(tmp_path, url):
    def opened(name, store=url, encoder=None, **more):
        return Library.open(tmp_path / name, store=store, encoder=encoder or WordEncoder(), **more)

    return opened
