"""Rule out the candidates that can't be right, however well their words fit.

These are rules and no features: a fit on other data must not be able to undo them.
"""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache

from index.entry import Entry, project_name
from index.text.stems import stems
from index.text.template import CODE_WORDS, Template, parse_template, short_class
from rag.parse import Paste
from rag.parse.tools import TOOL_NAMED, Kind, Tool
from rag.rank.vagueness import is_vague
from rag.rank.wordings import has_only_stock_words, is_system_code, wording_of
from rag.retrieve import Candidate
from rag.retrieve.alignment import Alignment
from rag.retrieve.values import is_mistyped

SHORT = 3  # A wording with this many words of its own, or fewer, fits other errors by chance.
_MAX_MISSING = 2.5  # Times what matched. Only keywords find one that lacks more.
_CLOSE_FROM = 0.5  # A question with this share of a wording is quoting it.
_SERIES = re.compile(r"\b([A-Z]{1,8})(?:[-_]?(?=\d{3})|-)(\d{2,6})\b")  # PAY-4021, E0382, DB-12.
# The first word after a program's name, if more follows, and a word that is called a code.
_CODE_PLACES = re.compile(r"^\S+: (\S+) |\b(?:[Cc]ode|[Ee]rror)\W{1,3}(\S+)")
_NUMBERED = re.compile(r"\b(?:error|code)[ :#]{1,2}(\d{3,6})\b", re.I)
_NUMBERS_ONLY = ("number", "count", "line", "pid")  # Placeholders. A `{port}` may hold "http".


def tool_of(entry: Entry) -> Tool | None:
    """Return the tool that prints a record's error, or None if any may."""
    if entry.document_source in ("handbook", "document"):
        return TOOL_NAMED.get(entry.tool)
    return _tool_named(entry.repo) or TOOL_NAMED.get(entry.language)


@lru_cache(maxsize=4096)
def _tool_named(repo: str) -> Tool | None:
    return TOOL_NAMED.get(project_name(repo).lower())


def is_other_tools(entry: Entry, paste: Paste) -> bool:
    """Whether the paste shows who printed it, and that is not the record's tool."""
    # A library's code speaks through any program in its language, and C's through any at all.
    if entry.from_code:
        return entry.language != "c" and paste.language not in ("", entry.language)
    tool = tool_of(entry)
    return tool is not None and paste.printer.rules_out(tool)


def fits_any_program(candidate: Candidate) -> bool:
    """Whether only stock words speak for it, though it is not a record for any program."""
    return has_only_stock_words(candidate) and not _is_neutral_system_text(candidate)


def _is_neutral_system_text(candidate: Candidate) -> bool:
    """Whether it is a tool-neutral record of the system's own text, such as "Text file busy"."""
    if not (alignment := candidate.alignment) or candidate.entry.from_code:
        return False
    if tool_of(candidate.entry) or wording_of(alignment.template.words).own:
        return False
    return alignment.fills_clause and len(alignment.pairs) >= SHORT


def possible_for_paste(candidates: list[Candidate], paste: Paste) -> list[Candidate]:
    return _without_other_values([c for c in candidates if not _conflicts(c, paste)])


def possible_for_question(candidates: list[Candidate], paste: Paste) -> list[Candidate]:
    if is_vague(paste):
        return []
    said = set(stems(paste.question[:1000]))
    numbers = set(_NUMBERED.findall(paste.question[:1000]))
    return [
        c
        for c in candidates
        if not _has_other_code(c.entry, paste.question[:1000])
        and not _has_other_number(c.entry, numbers)
        and (c.has_own_code or not is_other_tools(c.entry, paste) or _is_quoted(c.entry, said))
    ]


def without_near_misses(candidates: list[Candidate], aligned: list[Candidate]) -> list[Candidate]:
    """Judge a question's candidates by their alignments too: a bare log line reads like prose."""
    close = [c for c in aligned if c.alignment and c.alignment.coverage >= _CLOSE_FROM]
    close = [c for c in close if not c.entry.from_code and not c.has_own_code]
    kept = _without_other_values(close)
    kept = [c for c in kept if c.alignment and not _has_other_status(c.alignment)]
    out = {c.entry.number for c in close} - {c.entry.number for c in kept}
    doubted = {c.entry.number for c in kept if is_contradicted(c)}
    possible = (c for c in candidates if c.entry.number not in out)
    return [replace(c, contradicted=True) if c.entry.number in doubted else c for c in possible]


def is_contradicted(candidate: Candidate) -> bool:
    """Whether one word speaks against it: rows that differ in just that have their own fixes."""
    entry, alignment = candidate.entry, candidate.alignment
    if candidate.quoted or not alignment:
        return False
    if alignment.is_opposite or entry.from_code or candidate.has_own_code:
        return alignment.is_opposite
    is_the_teams = entry.has_examples and not tool_of(entry)
    return alignment.contradicts or (is_the_teams and alignment.swaps_a_word)


def _is_quoted(entry: Entry, said: set[str]) -> bool:
    """Whether a question has all the distinctive words of one of the record's wordings."""
    for message in (entry.message, *entry.other_messages):
        template = parse_template(message, entry.has_examples)
        own, distinctive = wording_of(template.words)
        needed = stems(" ".join(template.words[n] for n in distinctive))
        if len(distinctive) >= _enough(own) and said.issuperset(needed):
            return True
    return False


def _enough(own: frozenset[int]) -> int:
    """Return how many distinctive words set a wording with these words of its own apart."""
    return 2 if len(own) > SHORT else 3


def _conflicts(candidate: Candidate, paste: Paste) -> bool:
    entry, alignment, message = candidate.entry, candidate.alignment, candidate.message
    assert message
    if candidate.quoted:
        return False
    if alignment and alignment.only_in_class and has_only_stock_words(candidate):
        return True  # "Error: %s", in the class `re.error`.
    if candidate.frame:
        return False
    if _is_far(candidate) or _has_other_code(entry, message.text):
        return True
    if candidate.has_own_code and not is_system_code(candidate.code):
        return False
    if entry.message in entry.other_codes and entry.message in message.text:
        return False  # A name such as OOMKilled.
    if is_other_tools(entry, paste) and not _has_distinctive_words(candidate):
        return True
    if not alignment or entry.from_code:
        return False
    return (
        _has_other_status(alignment)
        or _lacks_a_number(alignment)
        or _is_only_system_text(candidate)
        or _lacks_its_label(candidate, paste)
        or _is_inside_another_message(candidate, paste)
    )


def _is_far(candidate: Candidate) -> bool:
    if candidate.code or candidate.relevance or not candidate.alignment:
        return False
    return candidate.alignment.missing > _MAX_MISSING * candidate.alignment.matched


def _has_other_code(entry: Entry, text: str) -> bool:
    """Whether the text has a code of the record's series, and none of the record's."""
    if not (theirs := _SERIES.findall(text)):
        return False
    ours = {entry.error_code, *entry.other_codes}
    everywhere = set(_SERIES.findall(" ".join([*ours, entry.message, *entry.other_messages])))
    template = parse_template(entry.message, entry.has_examples)
    # Elsewhere in a message, ORD-10442 is an id.
    ours |= {template.label_code, template.text.partition(" ")[0]}
    ours |= set(map("".join, _CODE_PLACES.findall(template.text)))
    series = {name for name, _ in _SERIES.findall(" ".join(ours))}
    in_series = [code for code in theirs if code[0] in series]
    return bool(in_series) and everywhere.isdisjoint(in_series)


def _has_other_number(entry: Entry, numbers: set[str]) -> bool:
    """Whether a question says "error 7731", and the record is about errors of other numbers."""
    if not (numbers and _NUMBERED.search(entry.message)):
        return False
    ours = " ".join([entry.error_code, *entry.other_codes, entry.message, *entry.other_messages])
    return not any(number in ours for number in numbers)


def _has_other_status(alignment: Alignment) -> bool:
    """Whether the text has another number where the wording has an exit or HTTP status."""
    ours, theirs, at = alignment.template.words, alignment.text.words, dict(alignment.pairs)
    for n, word in enumerate(ours):
        if not word.isdigit():
            continue
        if n - 1 in at and ours[n - 1] in CODE_WORDS:
            place = at[n - 1] + 1
        elif n == 0 and n not in at and len(word) > 2 and 1 in at:
            place = at[1] - 1
        else:
            continue
        if 0 <= place < len(theirs) and theirs[place].isdigit():
            is_negative = alignment.text.text[: alignment.text.starts[place]].endswith(" -")
            if theirs[place] != word or is_negative != (f" -{word}" in alignment.template.text):
                return True
    return False


def _lacks_a_number(alignment: Alignment) -> bool:
    if not any(slot.name in _NUMBERS_ONLY for slot in alignment.template.slots):
        return False
    texts = alignment.slot_texts()
    return any(slot.name in _NUMBERS_ONLY and is_mistyped(slot, text) for slot, text in texts)


def _has_its_class(candidate: Candidate, template: Template) -> bool:
    assert candidate.message
    ours = candidate.entry.error_class or template.label_class
    return bool(ours) and (
        ours == short_class(candidate.message.error_class) or ours in candidate.message.text
    )


def _has_distinctive_words(candidate: Candidate) -> bool:
    """Whether enough words set the wording apart, and all of them are there."""
    if not (alignment := candidate.alignment):
        return False
    template = alignment.template
    own, distinctive = wording_of(template.words)
    if not distinctive <= dict(alignment.pairs).keys():
        return False
    if len(distinctive) + _has_its_class(candidate, template) >= _enough(own):
        return True
    return len(own) >= SHORT and alignment.fills_clause and alignment.verbatim


def _is_only_system_text(candidate: Candidate) -> bool:
    """Whether all that matched is "Permission denied" or the like, of a wording that says more."""
    alignment = candidate.alignment
    assert alignment
    own = wording_of(alignment.template.words).own
    if not own or alignment.only_in_class or _has_its_class(candidate, alignment.template):
        return False
    return own.isdisjoint(dict(alignment.pairs)) and len(alignment.pairs) > 1


def _lacks_its_label(candidate: Candidate, paste: Paste) -> bool:
    """Whether it is a short wording, and the line lacks its `fatal error:` or `ERR`."""
    alignment = candidate.alignment
    assert alignment and candidate.message
    own, distinctive = wording_of(alignment.template.words)
    if len(own) > SHORT or not alignment.template.level:
        return False
    if alignment.has_label:  # Without words of its own, a program's name before it changes all.
        return not own and candidate.message.speaker not in ("", alignment.template.program)
    if own and tool_of(candidate.entry) in paste.printer.tools:
        return False
    is_retyped = alignment.spans_message and not candidate.message.prefix
    return not (is_retyped and distinctive and len(own) == SHORT)


def _is_inside_another_message(candidate: Candidate, paste: Paste) -> bool:
    """Whether it is one tool's wording of a word or two, in a line that says something else."""
    alignment, tool = candidate.alignment, tool_of(candidate.entry)
    assert alignment
    template, own = alignment.template, wording_of(alignment.template.words).own
    if not 0 < len(own) < SHORT or alignment.only_in_class or _has_its_class(candidate, template):
        return False
    if any(template.words[i] != alignment.text.words[j] for i, j in alignment.pairs):
        return True  # "kill" for "Killed".
    if tool is None or tool.kind is Kind.SERVER or tool in paste.printer.tools:
        return False
    starts_it = alignment.opens_message or 0 in template.gaps
    return not (alignment.verbatim and alignment.fills_clause and (starts_it or template.level))


def _without_other_values(candidates: list[Candidate]) -> list[Candidate]:
    """Where a project's records differ only in their example values, those identify the error."""
    siblings: dict[Hashable, list[Candidate]] = {}
    for c in candidates:
        if c.entry.has_examples and c.alignment and c.alignment.whole and not c.has_own_code:
            siblings.setdefault((c.entry.repo, id(c.message), c.alignment.mask), []).append(c)
    ruled_out = {c for group in siblings.values() if group[1:] for c in _with_other_values(group)}
    return [c for c in candidates if c not in ruled_out]


def _with_other_values(siblings: list[Candidate]) -> Iterator[Candidate]:
    """Yield those with fewer of the text's values than another, or without the one that counts."""
    examples = {c: c.alignment.examples() for c in siblings if c.alignment}
    values = {c: [slot.example.lower() for slot, _ in found] for c, found in examples.items()}
    most = max(sum(same for _, same in found) for found in examples.values())
    for candidate, found in examples.items():
        ours, differing = values[candidate], [n for n, (_, same) in enumerate(found) if not same]
        if differing and len(found) - len(differing) < most:
            yield candidate
        for n in differing:
            rest = ours[:n] + ours[n + 1 :]
            # This value alone sets the record apart from another.
            if any(v != ours and v[:n] + v[n + 1 :] == rest for v in values.values()):
                yield candidate
