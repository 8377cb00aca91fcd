"""Read the manual's Markdown: its code blocks, commands, code spans, links and anchors."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHELL_LANGUAGES = ("sh", "bash", "console")


@dataclass
class Block:
    where: str
    language: str
    text: str
    file_name: str | None  # From ```json title="NAME": later commands find the text in that file.


@dataclass
class Command:
    where: str
    text: str
    shown: str = ""  # The output that the page shows under it.

    @property
    def calls(self):
        """The words of each program that the line starts, without variables and redirections."""
        lexer = shlex.shlex(self.text.replace("\\\n", " "), posix=True, punctuation_chars="|&;<>")
        lexer.whitespace_split = True
        calls = [[]]
        for word in lexer:
            if word in ("|", "||", "&", "&&", ";"):
                calls.append([])
            elif word in ("<", ">", ">>", ">&"):
                next(lexer)
            elif calls[-1] or not re.match(r"\w+=", word):
                calls[-1].append(word)
        return [call for call in calls if call]


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or []]


def blocks(page):
    """Yield each code block. An indented one has no language."""
    for token in _tokens(page):
        if token.type in ("fence", "code_block"):
            language, _, more = token.info.partition(" ")
            title = re.search(r'title="(.+)"', more)
            where = f"{page.name}:{token.map[0] + 1}"
            yield Block(where, language, token.content, title and title[1])


def commands(block):
    """Split a shell block. In a `console` one, commands follow a `$`, and the rest is output."""
    found = []
    for line in block.text.splitlines():
        if found and _is_unfinished(found[-1].text):
            found[-1].text += f"\n{line}"
        elif block.language != "console" or line.startswith("$ "):
            found.append(Command(block.where, line.removeprefix("$ ")))
        else:
            assert found, f"{block.where}: a console block starts with `$ `"
            found[-1].shown += f"{line}\n"
    return [command for command in found if command.calls]


def _is_unfinished(line):
    try:
        shlex.split(line, comments=True)
    except ValueError:  # An open quote, or a backslash at the end.
        return True
    return False


def shows(shown, output):
    """Return whether `shown` is the whole output, but for white space and the cuts at `[…]`."""
    pieces = "".join(shown.split()).split("[…]")
    return bool(re.fullmatch(".*".join(map(re.escape, pieces)), "".join(output.split())))


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in _inline(page))
    return [target for target in targets if target]


def anchors(page):
    """Return the anchors that GitHub gives the headings."""
    found = []
    for opening, heading in pairwise(_tokens(page)):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            found.append(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return found
