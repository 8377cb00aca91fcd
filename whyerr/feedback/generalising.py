"""From an error's line to a message that may be kept: no secrets, and placeholders for values."""

import re
from functools import partial

from index.entry import language_of
from index.text.masking import mask_message
from index.text.template import codes_in
from rag.answer.markdown import one_line

MAX_MESSAGE_CHARACTERS = 300
_SHORT_NUMBER = 6  # Characters. A longer one may be an account's or a card's.
_DOMAINS = (
    "com|net|org|io|dev|ai|app|cloud|co|edu|gov|biz|eu|uk|de|fr|us|cn|jp|in|ru|internal|local|lan"
    "|corp|svc|example|test|invalid|intra|home|localdomain|consul"
)
# In order: what an earlier pattern has taken, a later one doesn't see.
_ADDRESSES = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("{url}", r"(?<![\w+])[a-zA-Z][\w+:]{1,30}://[^\s'\"<>`]*[^\s'\"<>`.,;:)\]]"),
        ("{address}", r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*"),
        (
            "{time}",
            r"\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?)?(?!\d)"
            r"|(?<![\w:])\d\d:\d\d:\d\d(?:\.\d+)?(?!\w|:\w)",
        ),
        (
            "{host}",
            r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?:[:/]\d{1,5})?(?!\w)"
            r"|(?<![\w:])\[?(?=[\da-fA-F:]{0,39}\d)(?:[\da-fA-F]{0,4}:){2,7}[\da-fA-F]{1,4}"
            r"(?:\](?::\d{1,5})?|(?!\w))|\b(?:[\da-fA-F]{2}[:-]){5}[\da-fA-F]{2}\b",
        ),
    )
]
_PATH = (
    r"(?<![\w/\\.~}-])(?:(?:[A-Za-z]:|~|\.\.?)?[/\\]{1,2}[\w.@~%+=$-]"
    r"|[\w.@-]+[/\\](?=[\w.@-]+(?:[/\\][\w.@-]|\.[a-z])))[\w.@~%+=$/\\{}?&-]*(?<!\.)"
)
_PLACES = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("{path}", _PATH),
        (
            "{host}",
            rf"(?<![\w.-])(?:(?:[a-z\d][a-z\d-]*\.)+(?i:{_DOMAINS})(?::\d{{1,5}})?"
            r"|[a-zA-Z][\w-]*(?:\.[\w-]+)*:\d{2,5})(?![\w(-]|\.\w)"
            r"|(?<![\w.'\"`-])(?!com\.|org\.|java)(?:[a-z][a-z\d-]*\.){2,}[a-z]{2,}(?![\w(-]|\.\w)"
            r"|(?:(?<=\bhost=')|(?<=\bhost=)|(?<=\bhost \")|(?<=\bhost '))[\w.-]+",
        ),
    )
]
_WITH_DIGITS = re.compile(r"(?<![\w.-])-?\w+(?:[.-]\w+)*")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)*(?P<unit>[a-zA-Zµ]{1,3})?")
# Names that have digits, and the numbers that say which error it is.
_NAME = re.compile(
    r"(?i)(?:u?int|float|utf-?|sha-?|base|x|ipv|http|md|oauth|s|ec|k8s|tls|h)\d{0,3}"
)
_CLASS = re.compile(r"[a-zA-Z][\w.]*(?:Error|Exception|Warning|\.(?:[A-Z][a-z]+)+)")
_HEX = re.compile(r"[\da-f-]{12,}", re.IGNORECASE)
_WINDOWS_CODE = re.compile(r"0x[8cC]0[\da-fA-F]{6}")
_ABOUT_A_CONNECTION = re.compile(r"(?i)connect|refused|unreachable|\bdial\b")
_QUOTED_NAME = re.compile(r"[A-Za-z_][A-Za-z_.]*\d{1,2}[A-Za-z_.]*")  # 'psycopg2', 'S3_BUCKET'
_BEFORE_A_CODE = re.compile(
    r"(?i)\b(?:errno|status|code|http|error|signal|sqlstate|exit|exited with)[ =:(\[']{1,3}$"
)
_BEFORE_A_STATUS = re.compile(r"(?i)(?:^|: |\b(?:returned|responded|replied|answered|got|with) )$")
_STATUS = re.compile(r"[45]\d\d(?! ?(?:ms|s|[kKMG]i?B)\b| [a-z]+s\b)")  # Not "500 rows".
_SERVICE_PORT = re.compile(r":(\d{2,4}|[12]\d{4})$")  # Higher ones are handed out at random.
_PLACEHOLDER = re.compile(r"\{[A-Za-z_]\w{0,30}\}")
# Other braces, as in JSON, would be read as a placeholder and hide the words inside.
_BRACES = re.compile(rf"{_PLACEHOLDER.pattern}|[{{}}]")
_REPEATS = re.compile(r"(\{\w+\})(?:[ ,]{0,2}\1)+")


def generalise(line: str, *, corrected: bool = False, numbers: bool = True) -> str:
    """Replace a line's values by placeholders. If `corrected`, only secrets and addresses go.

    Without `numbers`, short numbers stay.
    """
    text = one_line(line)
    if len(text) > 4 * MAX_MESSAGE_CHARACTERS or text.endswith("…"):
        # Half a secret or an address no longer looks like one.
        text = text[: 4 * MAX_MESSAGE_CHARACTERS].rpartition(" ")[0]
    text = _BRACES.sub(lambda found: {"{": "(", "}": ")"}.get(found[0], found[0]), text)
    text = mask_message(text, eagerly=not corrected)
    for name, pattern in _ADDRESSES if corrected else [*_ADDRESSES, *_PLACES]:
        text = pattern.sub(partial(_placeholder, name), text)
    if not corrected:
        text = _REPEATS.sub(r"\1", _WITH_DIGITS.sub(partial(_id_or_number, numbers), text))
    if len(text) > MAX_MESSAGE_CHARACTERS:
        text = text[: MAX_MESSAGE_CHARACTERS + 1].rpartition(" ")[0]
    return text


def paths_in(line: str) -> list[str]:
    """Return the paths that `generalise` replaces, without their secrets."""
    return re.findall(_PATH, generalise(mask_message(line), corrected=True))


def has_placeholders(line: str) -> bool:
    return bool(_PLACEHOLDER.search(line))


def _placeholder(name: str, found: re.Match[str]) -> str:
    """Keep the port of a host that can't be reached, which tells PostgreSQL from Redis."""
    port = _SERVICE_PORT.search(found[0]) if name == "{host}" else None
    if not port or not _ABOUT_A_CONNECTION.search(found.string):
        return name
    host = found[0][: port.start()]
    is_a_port = (":" not in host or host.endswith("]")) and not language_of(host)
    return name + port[0] * is_a_port


def _id_or_number(numbers: bool, found: re.Match[str]) -> str:
    token = found[0]
    if _WINDOWS_CODE.fullmatch(token):
        return token
    if (_HEX.fullmatch(token) and not token.isdecimal()) or token.startswith("0x"):
        return "{id}"
    if not any(map(str.isdigit, token)) or _NAME.fullmatch(token) or _CLASS.fullmatch(token):
        return token
    before = found.string[max(found.start() - 16, 0) : found.start()]
    if before.endswith(("'", '"', "`")) and _QUOTED_NAME.fullmatch(token):
        return token
    if len(token) <= 5 and (_BEFORE_A_CODE.search(before) or before.endswith("{host}:")):
        return token
    is_status = len(token) == 3 and _STATUS.match(found.string, found.start())
    if is_status and _BEFORE_A_STATUS.search(before):
        return token
    # E0597 and ORA-00942 are codes where they label the message. Further on, ORD-10442 is an id.
    is_label = found.string[found.end() :].startswith((":", "]", " ")) and found.start() < 60
    if codes_in(token) == [token] and ("_" in token or not before or _labels(before, is_label)):
        return token
    number = _NUMBER.fullmatch(token)
    if number and not numbers and len(token) <= _SHORT_NUMBER:
        return token
    return f"{{number}}{number['unit'] or ''}" if number else "{id}"


def _labels(before: str, is_label: bool) -> bool:
    return bool(_BEFORE_A_CODE.search(before)) or (is_label and before.endswith((": ", "[", ") ")))
