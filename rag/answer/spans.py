"""Locate a match in the question as it was sent, colour codes, prefixes and all."""

import itertools
import re

from index.text.characters import LINE_BREAK
from rag.answer.request import Request
from rag.retrieve import Candidate

_MAX_BETWEEN = 2000  # Characters between two matched words: a value, or a log's prefix.


def span_in(candidate: Candidate, request: Request) -> tuple[int, int] | None:
    question, message, alignment = request.sent, candidate.message, candidate.alignment
    if not message or not message.number:
        return None
    breaks = re.finditer("\n" if request.line_numbers else LINE_BREAK, question)
    breaks = itertools.islice(breaks, request.line(message.number) - 1)
    line_start = max((one.end() for one in breaks), default=0)
    text = alignment.span() if alignment else message.text.partition("\n")[0]
    start = question.find(text, line_start) if text else -1
    line_ends = len(LINE_BREAK.findall(question, line_start, max(start, line_start)))
    if start >= 0 and line_ends <= message.text.count("\n") + 1:
        return start, start + len(text)
    if not alignment:
        return None
    # Something was stripped from inside it, so its words are looked for one by one.
    parsed = alignment.text
    words = [parsed.text[parsed.starts[j] : parsed.ends[j]] for _, j in alignment.pairs]
    start = end = question.find(words[0], line_start)
    if start < 0:
        return None
    for word in words:
        at = question.find(word, end, end + _MAX_BETWEEN)
        end = at + len(word) if at >= 0 else end
    return start, end
