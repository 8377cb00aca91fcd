"""Find the secrets that follow a credential's name: in code, settings, flags, markup and prose."""

import re
from collections.abc import Iterator

from index.text.masking.names import Kind, Name, kind_of, names_in
from index.text.masking.values import (
    Span,
    is_literal,
    is_mixed,
    is_ordinary,
    is_random,
    is_technical,
    is_words,
    pieces,
)
from index.text.words import STOP_WORDS

_FILLERS = set(
    "my the a new old user db some real actual x password pass passwd pwd secret token key api "
    "value".split()
)
_QUOTED = (
    r"""[bru@]?(?P<quote>\\{0,3}["']|`)(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\0])){1,8000}+)"""
)
_MAX_UNQUOTED = 120  # A longer unquoted value is judged by its start.
_UNQUOTED = rf"""(?P<unquoted>[^\s\0\x1b"'`]{{1,{_MAX_UNQUOTED}}})"""
_REST = re.compile(r"[\w+/=%~.:-]*")
_VALUE = f"(?:{_QUOTED}|{_UNQUOTED})"
# What only gives a string another type.
_WRAPPER = (
    r"(?:(?:new )?(?:(?:SecretStr|Secret|String|Buffer)(?:(?:::|\.)(?:from|new))?|Some|\[\]byte)"
    r"""\((?=b?["']))?"""
)
_ASSIGNED = re.compile(
    r"""(?:\\{0,3}["'`]|\*\*)?\]?(?::[ ]?&?(?:[Ss]tr(?:ing)?|bytes)\??|[ ]string|\[\])?"""
    r"(?P<sign>[ \t]{0,40}(?:[!=]==?|=>|[:?]=|=|:-|:(?!:)(?:\*\*)?)[ \t]{0,40})" + _WRAPPER + _VALUE
)
_AFTER_A_FLAG = re.compile(rf"""(?:[ ]{{1,3}}|\\?["'],\s{{0,40}}(?=\\?["'])){_VALUE}""")
# An argument, a comparison, a default, an element, and a pair of attributes or of YAML's lines.
_PASSED = re.compile(
    rf"""(?:(?P<argument>\(|["'],[ ]?(?:default=)?)|\.equals\(|\{{|["']\)\.(?:unwrap_or|orElse)\(
    |["']?[\])]?[ ](?:\|\||\?\?|\?:|or)[ ]
    |["']?\s{{1,40}}value\s?[=:]\s?|["']\s?\{{[^}}]{{0,100}}?default\s+=\s)(?=\\?["']){_QUOTED}
    |(?:["']?>|</\w+>\s{{0,40}}<value>)(?P<element>[^<\s]{{1,2000}})</
    |["']?\r?\n[ ]{{1,40}}value:[ ]{_UNQUOTED}""",
    re.VERBOSE,
)
_IN_PROSE = re.compile(
    r"(?:(?P<about> (?:for|of|on|in)(?: [^\s:]{1,40}){1,5}?| \([^()\n]{1,40}\))?"
    r"(?: provided| given| used| now)?"
    r"(?P<link> (?:is|was|to)(?: now| still)?:?|:| [-–—])|(?P<cell>[`*]{0,2} ?\|))?"
    rf"[ \t]{{1,40}}(?:\*\*)?{_VALUE}"
)
# As in Markdown, or as a document's record has it: a bullet for each row.
_TABLE = re.compile(
    r"(?m)^(?P<head>[^|\n]*+\|.*+)\n(?:[ |:]*+-[ |:-]*+\r?\n|(?= *- ))"
    r"(?P<rows>(?:[^|\n]*+\|.*+\n?)+)"
)
_CODE = re.compile(r"[A-Za-z_]\w*(?:[(\[<{]|\]\(|\)[\[.]|\.[A-Za-z_]|->|::|\?\.|=[^=])")
# Unquoted words, up to the next sign or small word.
_SMALL_WORD = rf"(?:{'|'.join(sorted(STOP_WORDS))})\b"
_PHRASE = re.compile(
    rf"""(?:[=:] ?| is )([^\s;,&)"']+(?: (?!{_SMALL_WORD})\w+(?![\w=:])){{1,7}})"""
)
_COOKIE = re.compile(r"=([^\s;{]{6,})")
_LINE_ENDS = re.compile(r"""[ \t]*(?:\r?\n|\\n|$|#|["'`](?:\s|$|[.,]))""")
_CLAUSE_ENDS = re.compile(
    r"[ \t]*(?:\r?\n|$|[.,;)`])| (?:and|on|for|to|now|again|but|if|so|until|by|btw)\b"
)
_SETS = re.compile(r"""(?i)(?:env\w*(?:\.get|\.fetch)?|define|property|put|set)\( ?["']$""")
_ERROR_WORD = re.compile(r"(?i)\b(?:invalid|missing|bad|wrong|incorrect|un\w+|\w+ing|read|get) $")


def find(text: str, lower: str) -> Iterator[Span]:
    if "|" in text:
        yield from _in_columns(text)
    end = 0
    for name in names_in(text, lower):
        if name.start >= end and (span := _value(text, name)):
            start, end = span
            if end - start > _MAX_UNQUOTED - 5 and (rest := _REST.match(text, end)):
                end = rest.end()
            yield start, end


def find_eagerly(text: str, lower: str) -> Iterator[Span]:
    """Yield whatever follows a credential's name and is no ordinary word."""
    if (cookies := lower.find("cookie:")) >= 0:
        yield from (found.span(1) for found in _COOKIE.finditer(text, cookies))
    for name in names_in(text, lower):
        if name.kind == Kind.VAGUE:
            continue
        if name.kind == Kind.PASSWORD and (phrase := _PHRASE.match(text, name.end)):
            words = phrase[1].split()
            if 2 * sum(map(is_ordinary, words)) < len(words) and not phrase[1].startswith("{"):
                yield phrase.span(1)
        given = _ASSIGNED.match(text, name.end) or _IN_PROSE.match(text, name.end)
        is_marked = given and (given["quoted"] or given[0].strip() != given["unquoted"])
        if given and (is_marked or name.kind > Kind.KEY):
            value = text[slice(*(span := _span(text, given)))]
            if len(value) > 3 and not (is_ordinary(value) or re.fullmatch(r"\{\w+\}?", value)):
                yield _with_quotes(given) if given["quoted"] else span
        for word in re.finditer(
            r"""[^\s"'`()\[\]{},;=]+(?<![.:])""", text[name.end : name.end + 200]
        ):
            if is_mixed(word[0]) and is_literal(word[0]):
                yield name.end + word.start(), name.end + word.end()


def _with_quotes(found: re.Match[str]) -> Span:
    end, quote = found.end("quoted"), found["quote"]
    return found.start("quote"), end + len(quote) * found.string.startswith(quote, end)


def is_secret(name: str, value: str) -> bool:
    """Return whether this value is a secret, in a variable or key of this name."""
    kind = kind_of(name[-80:])
    return bool(kind) and _fits(Name(name, 0, 0, kind), value[:2000])


def _in_columns(text: str) -> Iterator[Span]:
    """Yield the secrets in table columns that are headed by a credential's name."""
    for table in _TABLE.finditer(text):
        heads = [head.strip(" *`") for head in table["head"].split("|")]
        for row in re.finditer(".+", table["rows"]):
            start = table.start("rows") + row.start()
            for head, cell in zip(heads, row[0].split("|"), strict=False):
                value = cell.strip(" *`\r").removeprefix("- ")
                if " " not in value and is_secret(head, value) and not is_ordinary(value):
                    yield (at := start + cell.index(value)), at + len(value)
                start += len(cell) + 1


def _value(text: str, name: Name) -> Span | None:
    """Return the secret that follows a name, if any. The first pattern that matches decides."""
    for pattern, confirms in (
        (_ASSIGNED, _is_assigned_secret),
        (_AFTER_A_FLAG if name.text.startswith("-") else _PASSED, _is_passed_secret),
        (_IN_PROSE, _is_prose_secret),
    ):
        if found := pattern.match(text, name.end):
            value = text[slice(*(span := _span(text, found)))]
            return span if _fits(name, value) and confirms(name, found, value) else None
    return None


def _span(text: str, found: re.Match[str]) -> Span:
    """Return where the matched value is. An unquoted one ends before trailing punctuation."""
    group = next(name for name in ("quoted", "element", "unquoted") if found.groupdict().get(name))
    start, end = found.span(group)
    if group != "unquoted":
        return start, end
    value = re.split(r"[&;,][\w.-]+=|\\n|</|;(?=\w+$)", text[start:end])[0]
    return start, start + len(value.rstrip(".,;:)]}\\").removesuffix("**") or value)


def _fits(name: Name, value: str) -> bool:
    """Return whether a value would be a secret, if it is surely given to this name."""
    if not is_literal(value):
        return False
    if is_random(value):
        return (
            name.kind > Kind.VAGUE or len(value) >= 20 or not (value.islower() or value.isupper())
        )
    if name.kind == Kind.VAGUE and len(value) >= 12 and value.isalnum():
        return is_random(2 * value) and is_mixed(value) and not (value.islower() or value.isupper())
    if name.kind == Kind.VAGUE or (name.kind < Kind.PASSWORD and is_technical(value)):
        return False
    if not is_words(value):
        return _is_secret_like(name, value)
    words, own = pieces(value), pieces(name.text)
    if words[-1] == own[-1] or _FILLERS.union(own).issuperset(words):
        return False  # A setting's name, or a placeholder.
    if " " in value:  # A passphrase, unless it reads as a label or a message.
        is_prose = 2 * sum(map(is_ordinary, words)) >= len(words) or not _FILLERS.isdisjoint(words)
        return own[-1] != "token" and value.islower() and not is_prose
    if name.kind == Kind.PASSWORD or own[-1] == "pass":
        return len(value) > 3 and not is_ordinary(value, inflected=False)
    if own[-1] == "secret" and not name.text.isupper():  # Kubernetes' have names like `db-login`.
        return value.isalpha() and value.islower() and len(value) >= 8
    return name.kind == Kind.KEY and len(value) >= 8


def _is_secret_like(name: Name, value: str) -> bool:
    """Return whether a value with digits or signs looks like a secret of this kind."""
    if name.kind == Kind.PASSWORD:
        return len(value) > 3 and (" " not in value or not any(map(is_ordinary, value.split())))
    parts = [value] if name.kind == Kind.KEY else re.split(r"[-_./:]", value)
    return " " not in value and any(map(is_mixed, parts))


def _is_assigned_secret(name: Name, found: re.Match[str], value: str) -> bool:
    text, sign = found.string, found["sign"]
    if found["quoted"]:
        # In `"password: " + given`, that quote ends a string. In prose, backticks hold commands.
        line = text[max(0, name.start - 300) : found.start("quote")].rpartition("\n")[2]
        ends_a_string = line.count(found["quote"]) % 2 and re.match(r"[\s,.+)\];%]", value)
        is_command = found["quote"] == "`" and (" " in value or _CODE.match(value))
        return not (ends_a_string or is_command)
    # Unquoted, code and prose have their words in the same place.
    is_setting = sign == "=" and (name.text.isupper() or name.text.startswith("-"))
    if _CODE.match(value):
        is_call = "(" in value and not re.search("[!#@]", value)
        return _is_generated(value) or (is_setting and is_mixed(value) and not is_call)
    if is_setting or (is_random(value) and not _is_numbered_name(value)):
        return True
    if name.kind == Kind.VAGUE:
        return False
    if "==" in sign or "!=" in sign or (is_technical(value) and not value.isdigit()):
        return False
    if not is_words(value):
        is_variable = value.isidentifier() and (_is_numbered_name(value) or not is_mixed(value))
        return not is_variable and (is_mixed(value) or value.isdigit())
    if name.kind < Kind.KEY or is_ordinary(value) or not re.fullmatch("[A-Za-z-]{5,}", value):
        return False
    if not (value.islower() or name.text.isupper() or sign == "="):  # It may be a type.
        return False
    end = found.start("unquoted") + len(value)
    if sign == "=":
        return not text[end : end + 40].lstrip().startswith((",", ")"))
    before = text[max(0, name.start - 20) : name.start]
    is_in_a_file = not _ERROR_WORD.search(before) if ":" in sign else before[-1:] in ("", "\n")
    return is_in_a_file and bool(_LINE_ENDS.match(text, end))


def _is_passed_secret(name: Name, found: re.Match[str], value: str) -> bool:
    if not found.groupdict().get("argument"):
        return bool(found["quoted"]) or not is_ordinary(value)
    # What is passed to `get_password`, or stands next in a list, is mostly another name.
    owner, _, method = name.text.rpartition(".")
    is_setter = method == "password" or pieces(method)[:1] in (["set"], ["with"])
    is_set = _SETS.search(found.string[max(0, name.start - 20) : name.start])
    if is_set or (is_setter and (owner or name.text.startswith("."))):
        return True
    return is_random(value) or (is_mixed(value) and not _is_numbered_name(value))


def _is_prose_secret(name: Name, found: re.Match[str], value: str) -> bool:
    text, link = found.string, found["link"] or ""
    before = text[max(0, name.start - 20) : name.start]
    is_a_command = name.text == "passwd" or before.endswith("=") or "/" in value  # With operands.
    if is_a_command and not (link or is_random(value)):
        return False
    if before.endswith(("$", "{", "<", "/")) or (_CODE.match(value) and not _is_generated(value)):
        return False
    if is_random(value):
        return name.kind > Kind.VAGUE or bool(link) or name.text == "login"
    if is_mixed(value):
        is_said = name.kind > Kind.TOKEN or name.text.lower() == "token" or link not in ("", " to")
        return is_said and not (is_technical(value) or _is_numbered_name(value) or " " in value)
    if name.kind < Kind.KEY or found["about"] or found["cell"]:
        return False
    is_directive = name.text in ("requirepass", "masterauth") or before.endswith("ENV ")
    if is_ordinary(value, inflected=not is_directive) or kind_of(value):
        return False
    if not re.fullmatch("[A-Za-z-]+", value):
        return False
    if found["quoted"]:
        return name.kind == Kind.PASSWORD or (not link.endswith("to") and len(value) >= 8)
    is_given = is_directive or link.endswith("is") or re.search(r"(?:with|login \S+) $", before)
    ends = _CLAUSE_ENDS.match(text, found.start("unquoted") + len(value))
    return name.kind == Kind.PASSWORD and value.islower() and bool(is_given and ends)


def _is_generated(value: str) -> bool:
    """Return whether a value that starts like code goes on as no code does."""
    return (is_random(value) and "(" not in value) or bool(re.fullmatch(r"\w+\.\w*[!#@].*", value))


def _is_numbered_name(value: str) -> bool:
    """Return whether the value is an identifier such as `password2` or `OAUTH2_TOKEN`."""
    has_few_digits = len(re.findall(r"\d", value)) < 3
    is_named_so = any(word in _FILLERS for word in pieces(value) if len(word) > 2)
    is_a_type = value.endswith(("Key", "Token", "Secret", "Password"))  # Ed25519PrivateKey
    return value.isidentifier() and (is_a_type or (has_few_digits and is_named_so))
