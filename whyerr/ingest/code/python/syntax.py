"""Parse Python that is newer than the interpreter, by rewriting it in 3.11's syntax.

Every statement keeps its lines. Code that 3.11 has no way to spell is replaced by a stand-in name.
"""

import ast
import keyword
import re
import warnings
from contextlib import suppress

_TOKEN = re.compile(
    r"""
      (?P<blank> [ \t\f]+ | \\\n | \#[^\n]* )
    | (?P<prefix> [bfrtuBFRTU]{0,2} ) (?P<quote> "{3} | '{3} | ["'] )
    | \w+ | [=!<>]= | .
    """,
    re.VERBOSE | re.DOTALL,
)
_STRING_PIECE = re.compile(r"""[^\\{}"']+|\\N\{[\w -]*\}|\\[^{}]|.""", re.DOTALL)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_STAND_IN = re.compile(r"_whyerr\d+_")


def parse_module(source: str) -> tuple[ast.Module, dict[str, str]]:
    """Return the tree, and the code that each stand-in replaces. `source` has plain newlines."""
    rewriter = _Rewriter(source)
    with warnings.catch_warnings(action="ignore"):  # Odd escapes in other people's strings.
        try:
            return ast.parse(source), {}
        except SyntaxError as error:
            try:
                older = rewriter.module()
            except SyntaxError:
                raise error from None  # Python's own error says where.
            return ast.parse(older), rewriter.stand_ins


def restored(text: str, stand_ins: dict[str, str]) -> str:
    """Put the original code back into a text that was made from the tree."""
    return _STAND_IN.sub(lambda name: stand_ins.get(name[0], name[0]), text)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, source: str) -> None:
        self._source, self._at = source + "\n", 0
        self.stand_ins: dict[str, str] = {}

    def module(self) -> str:
        tokens = []
        while self._at < len(self._source):
            tokens.append(self._token())
        return "".join(_older_statements(tokens))

    def _read(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (found := pattern.match(self._source, self._at)):
            raise SyntaxError("a string or a bracket is never closed")
        self._at = found.end()
        return found

    def _token(self) -> str:
        """Read one token. A string is one, and so is a bracket with all that it holds."""
        token = self._read(_TOKEN)
        if token["quote"]:
            return self._string(token)
        if token[0] not in _CLOSING:
            return token[0]
        inside = self._tokens_until(_CLOSING[token[0]])
        written = self._source[token.end() : self._at]
        self._at += 1
        if "for" in inside and next(filter(_is_code, inside)) == "*":  # [*row for row in rows]
            inside = [self._stand_in(" ".join(written.split())), "\n" * written.count("\n")]
        return token[0] + "".join(inside) + _CLOSING[token[0]]

    def _tokens_until(self, ends: str) -> list[str]:
        tokens = []
        while not (next_ := _TOKEN.match(self._source, self._at)) or next_[0] not in set(ends):
            tokens.append(self._token())
        return tokens

    def _string(self, opening: re.Match[str]) -> str:
        prefix, quote = opening["prefix"].lower().replace("t", "f"), opening["quote"]
        older = prefix + quote + self._text_until(quote, prefix) + quote
        written = self._source[opening.start() : self._at]
        if "f" not in prefix:
            return written
        with suppress(SyntaxError):
            ast.parse(written)
            return written
        return older + ' \\\n""' * (written.count("\n") - older.count("\n"))

    def _text_until(self, end: str, prefix: str) -> str:
        """Read the text of a string, or of a field's format, which a brace ends."""
        pieces = []
        while not self._source.startswith(end, self._at):
            piece = self._read(_STRING_PIECE)[0]
            if piece.startswith("\\N{") and "r" in prefix:  # No escape, but a field.
                self._at -= len(piece) - 2
                piece = "\\N"
            elif piece == "{" and "f" in prefix:
                is_doubled = end != "}" and self._source.startswith("{", self._at)
                self._at += is_doubled
                piece = "{{" if is_doubled else self._field(prefix)
            pieces.append(piece)
        self._at += len(end)
        return "".join(pieces)

    def _field(self, prefix: str) -> str:
        """Read an f-string's field, and respell it without what 3.11 forbids there."""
        start = self._at
        expression = ast.parse(f"({''.join(self._tokens_until('=!:}'))}\n)", mode="eval")
        label = ""
        if "=" in self._tokens_until("!:}"):  # f"{size = }" prints its own code.
            label = self._stand_in(self._source[start : self._at])
        conversion = "".join(filter(_is_code, self._tokens_until(":}"))).strip()
        start, format_ = self._at + 1, ""
        if self._read(_TOKEN)[0] == ":":
            self._text_until("}", prefix)
            format_ = ":" + self._stand_in(self._source[start : self._at - 1])
        elif label:
            conversion = conversion or "!r"
        return f"{label}{{({ast.unparse(self.visit(expression))}){conversion}{format_}}}"

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        is_quoted = isinstance(node.value, (str, bytes))
        return ast.Name(self._stand_in(ast.unparse(node))) if is_quoted else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return ast.Name(self._stand_in(ast.unparse(node)))

    def _stand_in(self, code: str) -> str:
        name = f"_whyerr{len(self.stand_ins)}_"
        self.stand_ins[name] = restored(code, self.stand_ins)
        return name


def _is_code(token: str) -> bool:
    return not token.startswith((" ", "\t", "\f", "\\\n", "#", "\n"))


def _older_statements(tokens: list[str]) -> list[str]:
    places = [i for i, token in enumerate(tokens) if token == "\n" or _is_code(token)]
    words = ["\n", *(tokens[i] for i in places), "\n", "\n"]

    def drop_type_parameters(n: int) -> None:
        if words[n + 1].startswith("["):
            tokens[places[n]] = " \\\n" * words[n + 1].count("\n")

    for n, place in enumerate(places):
        match words[n : n + 3]:
            case [_, "def" | "class", _]:
                drop_type_parameters(n + 2)
            case ["\n" | ";" | ":", "type", name] if _is_name(name):
                tokens[place] = "type.alias:"  # An annotated assignment, to no variable.
                drop_type_parameters(n + 2)
            case ["\n" | ";" | ":", "lazy", "import" | "from"]:
                tokens[place] = "lazy;"
            case [_, "except", following]:
                first, end = n + (2 if following == "*" else 1), n + 1
                while words[end + 1] not in (":", "\n"):
                    end += 1
                if "," in words[first + 1 : end + 1]:
                    tokens[places[first]] = "(" + tokens[places[first]]
                    tokens[places[end - 1]] += ")"
    return tokens


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)
