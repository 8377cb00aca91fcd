"""Judge a value by itself: is it a vendor's key, a random string, a word or a reference?"""

import re
from collections.abc import Iterator
from itertools import pairwise

from index.text.words import COMMON_WORDS, STOP_WORDS

MASK = "[masked]"
Span = tuple[int, int]

_VENDORS = re.compile(
    r"""(?:gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|cbt|oas)-|glsa_|glc_|xox[abeoprs]-|xapp-
    |pypi-(?=Ag)|rubygems_|dckr_pat_|(?:npm|hf)_(?=[^\W_]{20})|gsk_|r8_|xai-|pplx-
    |sk-(?!ecdsa|ssh)|[sr]k_(?:live|test)_|whsec_|AIza|ya29\.
    |GOCSPX-|SG\.|shp(?:at|ca|pa|ss)_|do[opr]_v1_|hv[sbr]\.|SWMTKN-|sq[apu]_|sbp_|sntry[su]_|NRAK-
    |lin_api_|PMAK-|pul-|tskey-|dp\.(?:pt|st|ct)\.|xkeysib-|pat-(?:na|eu)\d-|sha256~|ATATT|AKCp
    |AGE-SECRET-KEY-|pscale_(?:pw|tkn)_|AVNS_|nvapi-|lsv2_|bkua_|sq0(?:atp|csp)-
    |(?:dapi|key-)(?=[0-9a-f]{32})|pat(?=\w{14}\.[0-9a-f]{64})|re_(?=[^\W_]{8}_[^\W_]{24}\b)
    )(?P<rest>[\w+/=.-]{12,}(?<![.-]))
    |(?:AKIA|ASIA)[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]+)*""",
    re.VERBOSE | re.ASCII,
)
_BREAK = r"(?:[ \t\"',+>#]{0,40}(?:\\r|\r)?(?:\\n|\n)){1,3}[ \t\"'>#]{0,40}"
_PRIVATE_KEY = re.compile(
    rf"PRIVATE KEY(?: BLOCK)?-----(?:{_BREAK}[\w-]{{1,20}}: [^\n\\]{{1,80}}){{0,3}}"
    rf"(?:{_BREAK}| ?(?=[\w+/]{{20}}))"
    rf"([A-Za-z0-9+/=]++(?![ \t]\w{{1,3}}\b)(?:(?:{_BREAK}| )[A-Za-z0-9+/=]{{16,}}+)*"
    rf"(?:(?:{_BREAK}| )[A-Za-z0-9+/=]{{1,15}}){{0,2}}(?=\s*+-----END|{_BREAK}-----END)"
    rf"|[A-Za-z0-9+/=]{{16,}}+(?:(?:{_BREAK}| )[A-Za-z0-9+/=]{{16,}}+)*)"
)
_END_OF_A_KEY = re.compile(  # In an excerpt of source code, which may start inside it.
    rf"(?<![A-Za-z0-9+/=])((?:[A-Za-z0-9+/=]{{4,76}}+{_BREAK}){{0,40}}[A-Za-z0-9+/=]{{4,76}}+)"
    rf"{_BREAK}-----END [A-Z ]{{0,20}}PRIVATE KEY"
)
# Addresses whose path is all that is needed to post to them.
_WEBHOOK = re.compile(
    r"(?:hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers|actions|commands)/"
    r"|/api/webhooks/(?=\d{15})|\.office\.com/webhook(?:b2)?/|hooks\.zapier\.com/hooks/catch/)"
    r"([\w@:/-]{16,})"
)
_TELEGRAM = re.compile(r"(?<!\d)\d{8,10}:AA[\w-]{33}")
_RUN = re.compile(r"[\w+/~.-]{16,}={0,2}", re.ASCII)
_HEX = re.compile(r"[0-9a-f]{32,}|[0-9A-F]{32,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BASE_36 = re.compile(r"(?:[0-9a-f]*+[g-z]){12}[0-9a-z]*")
# The 240 commonest pairs of letters in programs' names, which make up 95% of all pairs there.
_FOLLOWERS = """a:bcdgilmnprstuvxy b:aeiloruy c:aehiklortu d:adeilorsu e:acdefgilmnopqrstvwxy
    f:aefilortu g:aehilnrsu h:aeiot i:abcdefglmnoprstvxz k:ei l:adeilostuy m:abeimopsu
    n:acdefgiknopstuv o:abcdfgiklmnoprstuvw p:aehiloprstuy q:u r:acdegikmnorstuy s:acehiklopstuy
    t:acehioprstuy u:abcdeilmnprst v:aei w:aeir x:ept y:npst z:e"""
_USUAL_PAIRS = {row[0] + letter for row in _FOLLOWERS.split() for letter in row[2:]}
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Before a long value, these say that it is an id or a hash, and no secret.
_BEFORE_AN_ID = re.compile(
    r"(?:(?<![a-z])(?:sha-?\d*|md5|h1|hash|digest|checksum|integrity|fingerprint|thumbprint|etag|id"
    r"|uuid|guid|nonce|cursor|commit|revision|rev|pub(?:lic)?[ _-]?key|host key|recv-keys?|gpg"
    r"|ssh-\w+|ecdsa-[\w-]+|base64|cert(?:ificate)?|index|pod|container|request|trace|symbol"
    r"|site.?key|x-amz-id-2|idempotency.key|certificate-(?:authority-)?data)|(?-i:Id|ID|Hash))\W{0,6}$",
    re.I,
)
_BEFORE_A_SECRET = re.compile(
    r"pass(?:word|phrase)|secret|token(?!iz)|api[ _-]?key|(?:access|license|master) key|credential"
    r"|unseal|sign with|log ?in with|(?:hmac|crypt|cipher|fernet|client|auth)[\w.]{0,20}\([^)]*$"
)
_IS_PUBLIC = re.compile(
    r"[/~_]|[a-z]{2,10}_|[a-z]{4,}[/-]|MI[IG]|MF[kw]|MCow|iVBOR|LS0t|.*(?:AAAA|CDEFGH|cdefgh)"
)
_REFERENCE = re.compile(
    r"""^(?:\\?[$`]|[!&*@:?#(\[\]{<=|>\\]|%\w$|%\w+%|%\(|--?[a-z]|~?/|\.\.?[/\\]|[A-Za-z]:\\
        |(?:env|file|fd|vault|arn|ref|ssm|secretsmanager)[:+]|[a-z][\w+]*://|ENC[(\[]
        |(?:required|nullable|sometimes)[|,])
    |\$[{(]|\$[A-Z_]{3,}|\{[\w.\[\]'":!\ -]*\}|\{\{|<[\w\ .|/-]+>|%[sdvq]\b|\*\*|\.\.\.|…|\[masked\]
    |(?i:x{4}|redacted|placeholder|(?<![a-z])(?:your|example|dummy|here|todo|1password|lastpass)(?![a-z])
        |^your|change[_-]?(?:me|it|this)|replace[_-]?(?:me|with|this)
        |\.(?:pem|key|crt|pub|p12|pfx|jks|gpg|json|ya?ml|txt|env|conf|cfg|ini|toml|sh|py|[jt]s)$)""",
    re.VERBOSE,
)
# A password that starts with `$` or `/` needs digits where no variable or folder has them.
_STARTS_WITH_A_SIGN = re.compile(
    r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z])"
    r"(?:[!&*@#?][^\s{}<>().]{7,}|[$/](?=.*\d[a-z+].*\d)[^\W_][\w+]{6,})"
)
_WORDS = re.compile(r"[A-Za-z]+(?:[ _.:/-]+[A-Za-z]+)*")
_METAVARIABLE = re.compile(r"[A-Z]+\d?(?:[_-][A-Z]+\d?)*|\W+|(\w)\1*|[\w ]+: ?|[a-z]+\?")
_TECHNICAL = re.compile(
    r"(?i)(?:u?int|[uif]|float|utf-?|sha-?|md|base|aes-?|rsa-?|hs|rs|es|ed|x|oauth|argon|pbkdf|pkcs"
    r"|scram-sha-|v|py(?:thon)?|ec|s|k|tlsv?|ipv|http)[\d.]++(?:[a-z]{0,2}|array|[_-].*)"
    r"|0x[\da-f]{1,8}|[\d.]++[a-z]{0,3}|(?-i:[A-Z]{2,10})-\d+|[^@]+@[\w-]+(?:\.[a-z]+)+|[\w.-]+:[\d.]+"
)
_ORDINARY = {*COMMON_WORDS, *STOP_WORDS} | set(
    """yes nil undefined off str bytes int bool boolean text varchar optional blank hidden unset
    incorrect wrong correct weak strong short long same different mismatch expiry reset login prompt
    manager field hash policy stdin default always never again here above below first next also
    sent given kept known shown chosen taken written lost stolen forgotten broken write right fine
    okay too now still secure insecure unsafe plain plaintext auth option flag variable env
    environment change entry store vault length strength age history rules users new old current
    sso oauth basic bearer digest ldap trust peer scram kerberos alone anymore absent present
    stale""".split()
)
_INFLECTED = re.compile(
    r"[a-z]{3,}(?:ed|ing|[ts]ion|(?:al|[tdesgbpi])ly|[ai]ble|ment|ness|ity|less|ive|[ao]ry)"
)


def find(text: str, lower: str) -> Iterator[Span]:
    """Yield the secrets that can be recognised without a name."""
    if "private key" in lower:
        yield from (found.span(1) for found in _PRIVATE_KEY.finditer(text))
        yield from (found.span(1) for found in _END_OF_A_KEY.finditer(text))
    if ":AA" in text:
        yield from (found.span() for found in _TELEGRAM.finditer(text))
    if "hook" in lower:
        yield from (found.span(1) for found in _WEBHOOK.finditer(text) if _is_real(found[1]))
    for run in _RUN.finditer(text):
        value = run[0].removeprefix("-p")  # The flag that is written together with its value.
        start, value = run.end() - len(value), value.rstrip(".")
        starts = [0, *(part.end() for part in re.finditer("[/~]", value[:200]))]
        if keys := [key for at in starts if (key := _VENDORS.match(value, at)) and _is_key(key)]:
            yield start + keys[0].start(), start + keys[0].end()
        elif _is_unnamed_secret(text, lower, start, value):
            yield start, start + len(value)


def find_eagerly(text: str) -> Iterator[Span]:
    """Yield whatever starts as a vendor's key does, and every long run with digits."""
    for run in _RUN.finditer(text):
        if _VENDORS.match(run[0]):
            yield run.span()
    for run in re.finditer(r"[A-Za-z0-9+=]{24,}", text):
        if sum(map(str.isdigit, run[0])) > 2:
            yield run.span()


def _is_key(key: re.Match[str]) -> bool:
    """Return False for a name that only starts as a vendor's key does: `sk-learn-examples`."""
    rest = key["rest"] or key[0]
    parts = [part for part in re.split("[_.-]", rest) if len(part) >= 8]
    is_word = (len(part) < 16 and part.isalpha() and part[1:].islower() for part in parts)
    return (is_random(rest) or not all(is_word)) and _is_real(rest)


def _is_real(value: str) -> bool:
    return not re.search(r"(?i)x{6}|0{12}|your[_/-]", value)


def _is_unnamed_secret(text: str, lower: str, start: int, value: str) -> bool:
    is_hex = bool(_HEX.fullmatch(value))
    is_varied = _has_both_cases(value) or (len(value) >= 40 and _BASE_36.fullmatch(value))
    if len(value) < 20 or not (is_hex or (is_varied and is_random(value, oddness=0.58))):
        return False
    before = text[max(0, start - 40) : start]
    if _BEFORE_AN_ID.search(before) or _BEFORE_AN_ID.search(value.partition("-")[0]):
        return False
    if _BEFORE_A_SECRET.search(lower[max(0, start - 60) : start].rpartition("\0")[2]):
        return not value.startswith("//") and before[-1:] != "@"
    # Part of a path or an address, a symbol, an object's id such as ch_3Mq…, or public base64.
    if is_hex or len(value) < 24 or "." in value or _IS_PUBLIC.match(value):
        return False
    opened = text.rfind("-----BEGIN ", max(0, start - 4000), start)
    is_certificate = opened >= 0 and "PRIVATE" not in text[opened : opened + 40]
    is_in_an_address = re.search(r"(?:://\S*|\\)$", text[max(0, start - 300) : start])
    return not (is_certificate or is_in_an_address)


def _has_both_cases(value: str) -> bool:
    upper, lower = sum(map(str.isupper, value[:200])), sum(map(str.islower, value[:200]))
    return min(upper, lower) >= len(value[:200]) / 7


def is_random(value: str, oddness: float = 0.5) -> bool:
    """Return whether the value is long and generated: most of its letter pairs are then unusual."""
    value = value[:200]
    if len(value) < 16 or " " in value or len(set(value)) < 8:
        return False
    if _HEX.fullmatch(value):
        return True
    pairs = [a + b for a, b in pairwise(value) if (a + b).isalnum() and not (a + b).isdigit()]
    odd = sum(p.lower() not in _USUAL_PAIRS or (p[0].islower() and p[1].isupper()) for p in pairs)
    return odd > oddness * len(pairs) and len(re.findall("[_./-]", value)) < len(value) / 6


def is_words(value: str) -> bool:
    return bool(_WORDS.fullmatch(value)) and not is_random(value)


def pieces(name: str) -> list[str]:
    """Return the words and numbers of a name in any style, in lower case."""
    return [piece.lower() for piece in _PIECE.findall(name)]


def is_literal(value: str) -> bool:
    """Return whether the value is a literal, and no variable, placeholder, template or path."""
    if re.search(r"/[\w.-]+\.[a-z]{2,4}$", value[-100:]):
        return False
    if is_random(value) and re.fullmatch(r"[\w+/=~.-]+", value):
        return _is_real(value)
    if _STARTS_WITH_A_SIGN.fullmatch(value):
        return True
    return len(value) > 2 and not _REFERENCE.search(value) and not _METAVARIABLE.fullmatch(value)


def is_mixed(value: str) -> bool:
    """Return whether the value mixes letters with digits or signs, as a password does."""
    has_both = re.search(r"[A-Za-z]", value) and re.search(r"[\d!#@$%^&*]", value)
    return len(value) >= 6 and bool(has_both)


def is_technical(value: str) -> bool:
    """Return whether the value is a type, an algorithm, an amount, a ticket's key or an address."""
    return bool(_TECHNICAL.fullmatch(value))


def is_ordinary(word: str, *, inflected: bool = True) -> bool:
    """Return whether prose, a type or a setting may have this word where a value could stand."""
    word = word.lower()
    is_listed = word in _ORDINARY or word.removesuffix("s") in _ORDINARY
    return is_listed or (inflected and bool(_INFLECTED.fullmatch(word)))
