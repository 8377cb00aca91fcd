"""Find the messages in a ticket, where people paste logs among their prose, fenced or not."""

import html
import re

from whyerr.ingest.formats.documents.blocks import Block
from whyerr.ingest.formats.documents.classify import is_error_line
from whyerr.ingest.formats.documents.code_blocks import block_messages, is_generic, without_time
from whyerr.ingest.formats.documents.messages import clean_messages
from whyerr.ingest.formats.documents.titles import quoted_messages

_JIRA_FENCE = re.compile(r"\n?\{(?:code|noformat)(?::[^{}\n]{0,100})?\}\n?")
_HTML = re.compile(r"<(?:div|p)[ >]")
_LINE_TAG = re.compile(r"<br ?/?>|</(?:div|p|li|pre)>")
_FENCE = re.compile(r"^ {0,8}```[^`\n]*$", re.M)
_RAISED = re.compile(r"(?<![\w.`\"'])[\w.]{1,200}(?:Error|Exception): [^`]+$")
_PROSE = re.compile(r"\b(?:I|we|our|my|us|users?|customers?|since|please)\b|[.?!:]$|^#", re.I)


def as_markdown(text: str) -> str:
    """Return the text with Jira's `{code}` and `{{…}}` written as fences and code spans."""
    if _HTML.match(text):  # As Azure DevOps exports it.
        text = html.unescape(re.sub(r"<[^<>]*>", "", _LINE_TAG.sub("\n", text)))
    text = _JIRA_FENCE.sub("\n```\n", text)
    return re.sub(r"\{\{(\S[^{}\n]{0,500})(?<! )\}\}", r"`\1`", text).strip()


def ticket_messages(text: str) -> list[str]:
    found: list[str] = []
    guessed: list[str] = []
    for number, part in enumerate(_FENCE.split(text)):
        failures = block_messages(Block("code", part), announced=False)
        if number % 2:
            found += failures
            continue
        lines = [line.strip()[:2000] for line in part.split("\n")]
        logged = "\n".join(line for line in lines if without_time(line) != line)
        found += filter(is_error_line, failures)
        found += block_messages(Block("code", logged), announced=False)
        for line in lines:
            if not is_error_line(line) and without_time(line) == line:
                found += quoted_messages(line) or _RAISED.findall(line)
        guessed += [line for line in failures if not _PROSE.search(line)]
    return clean_messages([line for line in found if not is_generic(line)] or guessed[:2])
