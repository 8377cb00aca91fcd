"""Python that is newer than the interpreter gives the records that its own version would."""

import random
from contextlib import suppress

import pytest

from whyerr.ingest.code.python.file import python_errors

SOURCE = '''lazy import json
type Rows[
    T: (int, str) = int,  # ]
] = list[T]
type Name = "no message"
type(Rows).lazy = type in [1]

class Shut[T = int](Exception):
    """The till is shut."""
    def __init__(self, till):
        super().__init__(f"till {till["name"]} is shut")

class Till[T, *Ts = *tuple[int], **P = [int]]:
    async def take[
        K: str = "]",
    ](self, rows):
        note = f"{
            len(rows)  # It's "long".
        } rows"
        try:
            self.send([*row for row in rows])
        except KeyError, OSError:
            if note != f"{"\\n".join(rows)}":
                raise ValueError(f"bad rows: {", ".join(rows)}, " + note)
        try:
            pass
        except* KeyError, errors.Lost:
            log.error(t"lost {rows!r:>{width}}")
'''


def told(source, *fields):
    return [tuple(map(error.get, fields)) for error in python_errors(source.encode())]


def test_messages_lines_functions_and_guards():
    assert told(SOURCE, "errorMessage", "lineNumber", "functionName", "guardCondition") == [
        ("bad rows: {', '.join(rows)}, {len(rows)} rows", 24, "take", "note != f'{'\\n'.join(rows)}'"),
        ("lost {rows}", 28, "take", None),
        ("till {till['name']} is shut", 8, None, None),
    ]  # fmt: skip
    assert '{", ".join(rows)}' in told(SOURCE, "sourceCode")[0][0]


@pytest.mark.parametrize(
    ("string", "message"),
    [
        ('f"a {str(d["k"])} {{b}}"', "a {d['k']} {b}"),
        ('f"a {d["k"] = }"', "a d[\"k\"] = {d['k']}"),
        ('f"a {d["k"] != 1 !r :{"}"}}"', "a {d['k'] != 1}"),
        ('f"a {f"{f"{x}"}"}"', "a {f'{f'{x}'}'}"),
        ('f"\\N{BULLET} \\"{g("a" "b")}\\""', "• \"{g('ab')}\""),
        ('rt"\\N{x} \\d"', "\\N{x} \\d"),
        ('f"""a {g("""b""")}\nc"""', "a {g('b')}\nc"),
        ("g([*a for a in b])", "{g([*a for a in b])}"),
        ("g({**a for a in b})", "{g({**a for a in b})}"),
    ],
)
def test_strings(string, message):
    assert told(f"raise E({string})", "errorMessage") == [(message,)]


def test_new_spellings_read_as_the_old_ones():
    draw = random.Random(701).choice
    texts = ["a b", "{{", "}}", "#", "[", "\\t", "\\\\", ":", "=", "type X", "except a, b:"]
    fields = ["x", "d[Q]", "g(Q, n=1)", "str(d[Q])", "a != Q", "(lambda: Q)()", "x[1:2]", "Q * 2"]
    for _ in range(200):
        prefix, parts = draw(["", "r"]), [draw(texts)]
        for _ in range(draw([1, 2, 3])):
            parts += ["{", draw(fields), "~", draw(["", "!r", ":>4", "!s:{w}"]), "}", draw(texts)]
        text, key = "".join(parts), draw(["k", "}", ":", "!", "(", "a b"])
        older = text.replace("Q", f"'{key}'").replace("~", "")
        newer = text.replace("Q", f'"{key}"').replace("~", " # '\n")
        old = f'm = {prefix}f"{older}"' + "\n" * text.count("~")
        new = f'm = {prefix}{draw("ft")}"{newer}"'
        rest, fields_ = "\nif a:\n  raise E(m)", ("errorMessage", "lineNumber", "guardCondition")
        assert told(new + rest, *fields_) == told(old + rest, *fields_)


def test_damaged_source_is_read_or_is_a_syntax_error():
    draw = random.Random(695)
    for _ in range(500):
        cut = draw.randrange(len(SOURCE))
        damaged = SOURCE[:cut] + SOURCE[cut + draw.choice([1, 3, 9, 999]) :]
        with suppress(SyntaxError):
            for message, line in told(damaged, "errorMessage", "lineNumber"):
                assert "_whyerr" not in message and line <= damaged.count("\n") + 1


def test_a_real_mistake_is_reported_at_its_line():
    with pytest.raises(SyntaxError, match="line 3"):
        python_errors(b"type A[\nT] = int\nprint 'two'")
