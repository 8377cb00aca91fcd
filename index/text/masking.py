"""Mask secrets in text that is kept, or leaves the machine. It errs on the side of masking."""

import re

MASK = "[masked]"
# A quoted value may have lost its end, where its line was cut.
_VALUE = r"""(?:\\?"[^"\n]{0,500}"?|'[^'\n]{0,500}'?|[^\s,;&"']+)"""
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth|signature|sig"
    r"|(?:api|access|account|private|secret|[_.-])[_.-]?key)"
)
# The first group of each pattern is kept.
_SECRETS = [
    re.compile(pattern, flags)
    for pattern, flags in (
        (
            r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,50}-----|\Z)",
            re.DOTALL,
        ),
        (
            r"(\b(?:authorization|cookie)['\"]?\s{0,3}[:=]\s{0,3})"
            # A command's quoted header ends at its quote.
            r"(?:(?<=['\"]authorization: )(?:\w+ )?[^\s'\"]+(?=['\"](?:\s|$))|[^\n]+)",
            re.IGNORECASE,
        ),
        (r"(\b(?:bearer|basic) {1,3})[\w.~+/=-]{8,}", re.IGNORECASE),
        (r"(://[^\s:/@]{0,200}:)[^\s/]{1,500}(?=@)", 0),
        (
            rf"({_SECRET_NAME}(?:[_-]\w{{1,20}})?\\?['\"]?\s{{0,3}}(?:=>|[:=])\s{{0,3}}){_VALUE}",
            re.IGNORECASE,
        ),
        (
            rf"((?<![\w-])--[\w-]{{0,30}}{_SECRET_NAME} {{1,3}}"
            rf"|\bpassword (?:is |was )?(?=\S*[\d'\"])){_VALUE}",
            re.IGNORECASE,
        ),
        (
            r"()\b(?:[sprh][kf][-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|npm_|pypi-|AIza|A[KS]IA|eyJ)[\w.-]{10,}",
            0,
        ),
        (r"(hooks\.slack\.com/)\S+", 0),
    )
]
_LONG_RUN = re.compile(r"[A-Za-z0-9+=]{24,}")
# What instructions have in a secret's place: a variable, a placeholder, a plain word, a command.
_NO_SECRET = re.compile(
    r"""["']?(?:(?i:bearer |basic )?(?:\$\{?[A-Z][A-Z_]+\}?|<[a-zA-Z_-]+>?|\.{3}|…)"""
    r"""|\$\([a-z]+(?: [^"']*)?)["'`.]*"""
    r"|(?:a|an|ask|check|get|go|in|it|open|run|see|set|the|use|true|false|authentication"
    r"|credentials)[.`]*"
    r"|`?(?:aws|az|curl|docker|export|gcloud|gh|git|helm|make|npm|openssl|pip|python3?|ssh|sudo"
    r"|terraform|vault|[a-z]{2,12}ctl|\./[\w/-]+\.sh)"
)
_NAMES_NO_SECRET = re.compile(r"[_-](?:ttl|timeout|expiry|file|path|dir)\W*$", re.IGNORECASE)
_BEFORE_A_DIGEST = re.compile(
    r"(?:commit|revert|checkout|cherry-pick|sha256)[ :/]`?$", re.IGNORECASE
)


def mask(text: str) -> str:
    for pattern in _SECRETS:
        text = pattern.sub(rf"\1{MASK}", text)
    return _LONG_RUN.sub(_mask_run, text)


def mask_advice(text: str) -> str:
    """The same for instructions, which must still work: `TOKEN=$CI_TOKEN` and commits stay."""

    def unless_harmless(found: re.Match[str]) -> str:
        name, value = found[1], found[0][len(found[1]) :]
        return (
            found[0]
            if _NAMES_NO_SECRET.search(name) or _NO_SECRET.fullmatch(value)
            else name + MASK
        )

    def unless_a_digest(run: re.Match[str]) -> str:
        before = run.string[max(run.start() - 14, 0) : run.start()]
        is_digest = _BEFORE_A_DIGEST.search(before) and re.fullmatch("[0-9a-f]+", run[0])
        return run[0] if is_digest else _mask_run(run)

    for pattern in _SECRETS:
        text = pattern.sub(unless_harmless, text)
    return _LONG_RUN.sub(unless_a_digest, text)


def _mask_run(run: re.Match[str]) -> str:
    return MASK if sum(map(str.isdigit, run[0])) > 2 else run[0]
