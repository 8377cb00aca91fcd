"""Find the names of credentials in a text."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from index.text.masking.values import pieces


class Kind(IntEnum):
    """How surely a name is a credential's. The surer, the less its value must look like one."""

    NONE = 0
    VAGUE = 1  # key, signature
    TOKEN = 2  # A parser and a language model have tokens too, and Kubernetes names its secrets.
    KEY = 3  # api_key, client_secret, GITHUB_TOKEN
    PASSWORD = 4


class Name(NamedTuple):
    text: str
    start: int
    end: int
    kind: Kind


_HINT = re.compile(
    "pass|pw|psk|secret|token|key|auth|cred|sig|login|sess|_pat(?![a-z])|salt|cookie"
)
_START, _REST = re.compile(r"[\w.-]{0,80}"), re.compile(r"[\w.-]{0,80}(?<![.-])")
# These are matched against a name's words, in lower case and with spaces between them.
_PASSWORD = re.compile(
    r"pass(?:word|wd|phrase|code)$|(?:^| |root|bind|admin|db)(?:pwd?|psk)$|^masterauth$"
    r"|(?:db|sql|pg|redis|mongo|smtp|mail|admin|user|root|ssh|store|key|require|default|auth|ftp"
    r"|ldap|bind|mq|sudo|become|vault|login|wifi|registry) ?pass$"
)
_KEY = re.compile(
    r"(?:api|secret|access|private|signing|encryption|master|account|licen[cs]e|app|auth|consumer"
    r"|subscription|hmac|jwt|shared|admin|application) ?key$"
    r"|(?:client|app|api|jwt|webhook|signing|session|cookie|consumer|shared|auth|token) ?secret$"
    r"|(?:access|auth|api|bot|refresh|bearer|session|private|vault|security) ?token$"
)
_TOKEN = re.compile(r"(?:token|secret|credentials?|\bauth|\bcreds|^pass)$")
_VAGUE = re.compile(r"(?:(?<!host )key|\bsig|signature|login|sess(?:ion)?(?: ?id)?|\bsalt|cookie)$")
_IN_A_REFERENCE = re.compile(r"""\barn:[^\s"']*$|\{\{[^{}"'\n]*$""")
# After a credential's word, these change nothing.
_QUALIFIERS = set(
    """base value b hex plain text str string prod dev test staging old new confirmation confirm
    data""".split()
)
# Before it, these make the name one of something else.
_NO_CREDENTIAL = set(
    """public pub publishable site primary foreign sort partition cache idempotency object row
    pad eos bos unk sep cls mask image video audio start end stop next page continuation
    cancellation existing pull empty has is no skip show hide ask prompt require requires allow
    forgot min max gpg dedup cursor by""".split()
)


def names_in(text: str, lower: str) -> Iterator[Name]:
    end = 0
    for hint in _HINT.finditer(lower):
        if (at := hint.start()) < end:
            continue
        before, rest = text[max(at - 80, end) : at], _REST.match(text, at)
        start = at - len(head[0] if (head := _START.match(before[::-1])) else "")
        end = rest.end() if rest else hint.end()
        kind = kind_of(name := text[start:end])
        if name.isalpha() and (word := re.search(r"[A-Za-z]+ $", text[max(0, start - 20) : start])):
            phrase = kind_of((word[0] + name).lower())  # "API key" is one, and "public key" none.
            kind = phrase if kind == Kind.VAGUE else max(kind, phrase)
        if kind and not _IN_A_REFERENCE.search(text[max(0, start - 120) : start]):
            yield Name(name, start, end, kind)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    words = pieces(name)
    while len(words) > 1 and (words[-1] in _QUALIFIERS or words[-1].isdigit()):
        words.pop()
    if not words or not _NO_CREDENTIAL.isdisjoint(words[-2:-1]):
        return Kind.NONE
    spaced, variable = " ".join(words), words[-1] if name.isupper() and words[1:] else ""
    if _PASSWORD.search(spaced) or variable == "pass":
        return Kind.PASSWORD
    if "public" in words:
        return Kind.NONE
    if _KEY.search(spaced) or variable in ("token", "secret", "pat"):
        return Kind.KEY
    if _TOKEN.search(spaced) and name != "PASS":  # That is a test's verdict.
        return Kind.TOKEN
    return Kind.VAGUE if _VAGUE.search(spaced) else Kind.NONE
