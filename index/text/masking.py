"""Mask secrets in text that is about to leave the machine. It errs on the side of masking."""

import re

_MASK = "[masked]"
_VALUE = r"""(?:\\?"[^"\n]{0,500}"|'[^'\n]{0,500}'|[^\s,;&"']+)"""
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
        (r"(\b(?:authorization|cookie)['\"]?\s{0,3}[:=]\s{0,3})[^\n]+", re.IGNORECASE),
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


def mask(text: str) -> str:
    for pattern in _SECRETS:
        text = pattern.sub(rf"\1{_MASK}", text)
    return _LONG_RUN.sub(lambda run: _MASK if sum(map(str.isdigit, run[0])) > 2 else run[0], text)
