"""Links between the project's documents lead somewhere."""

from urllib.parse import unquote, urlsplit

import pytest

from tests.docs import manual
from tests.docs.manual import PAGES, ROOT


def target_of(page, link):
    path = unquote(urlsplit(link).path)
    return (page.parent / path).resolve() if path else page


@pytest.mark.parametrize("page", sorted({*PAGES, *ROOT.glob("*.md")}), ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    def resolves(link):
        target, anchor = target_of(page, link), unquote(urlsplit(link).fragment)
        return target.exists() and (not anchor or anchor in manual.anchors(target))

    relative = [link for link in manual.links(page) if not urlsplit(link).scheme]
    assert [link for link in relative if not resolves(link)] == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    linked = {target_of(readme, link) for link in manual.links(readme)}
    assert [page.name for page in others if page.resolve() not in linked] == []
