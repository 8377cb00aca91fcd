import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from index.text.template import parse_template
from rag.answer.markdown import code, to_markdown
from rag.model import Block
from rag.retrieve.alignment import align
from rag.retrieve.pairing import Text


def aligned(message, text):
    return align(parse_template(message), Text(text), lambda word: 1.0)


@pytest.mark.parametrize(
    ("message", "text", "values"),
    [
        ("open %q: %w", 'open "a b": no such file', {"%q": '"a b"', "%w": "no such file"}),
        (
            "got %(n)d of %5.2f at 100%% load",
            "got 3 of 4.50 at 100% load",
            {"%(n)d": "3", "%5.2f": "4.50"},
        ),
        ("want %r, got %r.", "want 'a', got [1].", {"%r": "'a'", "%r (2)": "[1]"}),
        (
            "keys { {k: 1 for k in d} } clash in {{set}} {n!r:>4}",
            "keys {1: 1} clash in {set} 7",
            {"{k: 1 for k in d}": "{1: 1}", "n": "7"},
        ),
        (
            "used ({a}/{b} GiB) of `{c}`",
            "used (1.5/8 GiB) of `gpu`",
            {"a": "1.5", "b": "8", "c": "gpu"},
        ),
        ("{who} may not vote", "Error: the cat may not vote", {"who": "the cat"}),
        (
            "see https://example.com/v1 for {what}",
            "see https://example.com/v2/new for help",
            {"what": "help"},
        ),
    ],
)
def test_values_are_read_off(message, text, values):
    found = aligned(message, text)
    assert found.whole and found.values() == values


LITERALS = st.lists(
    st.sampled_from(["disk", "quota", "limit", "shard", "lease"]),
    min_size=2,
    max_size=5,
    unique=True,
)


@given(LITERALS, st.sampled_from(["%s", "%v", "{}", "{x}", "${x.y}", "$x"]), st.data())
def test_a_filled_template_gives_its_values_back(literals, placeholder, data):
    values = [
        data.draw(st.from_regex(r"[0-9xyz]{1,5}([-./ ][0-9xyz]{1,5}){0,3}", fullmatch=True))
        for _ in literals
    ]
    message = " ".join(f"{literal} {placeholder}" for literal in literals)
    text = " ".join(f"{literal} {value}" for literal, value in zip(literals, values, strict=True))
    assert list(aligned(message, text).values().values()) == values


SOUP = st.text("ab {}%$s:\n'(İ", max_size=40)


@given(SOUP, SOUP)
def test_any_alignment_runs_forwards(message, text):
    if found := aligned(message, text):
        for side in zip(*found.pairs, strict=True):
            assert list(side) == sorted(set(side))
        assert all(value in text for value in found.values().values())


def test_a_template_made_to_backtrack_ends():
    assert not aligned("%s a " * 100_000 + "b", "a " * 500_000).inserted


MARKUP = st.lists(
    st.sampled_from(
        [
            "<b>",
            "[a](b)",
            "![",
            "]",
            "(",
            "`",
            "``",
            "*",
            "_",
            "\\",
            "#",
            "1.",
            "-",
            ">",
            "\n",
            " ",
            "a",
            "&lt;",
            "<http://a>",
            "~~~",
            "[a]: b",
        ]
    ),
    max_size=12,
).map("".join)


@given(MARKUP, MARKUP)
def test_text_stays_text_in_markdown(text, other):
    blocks = [
        Block(kind="text", text=text),
        Block(kind="text", text=f"a {code(other)} b"),
        Block(kind="code", text=text),
    ]
    tokens = MarkdownIt().parse(to_markdown(blocks))
    kinds = {child.type for token in tokens for child in token.children or [token]}
    assert kinds <= {"paragraph_open", "paragraph_close", "inline", "text", "code_inline", "fence"}
    assert tokens[-1].content == f"{text}\n"
