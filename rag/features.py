"""The evidence about a candidate, as named numbers. None depends on a model's scale."""

import builtins
import errno
import math
import os
from functools import lru_cache

from index.entry import project_name
from index.template import parse_template, short_class
from index.words import words
from rag.alignment import Alignment
from rag.candidate import Candidate, Features, Topic
from rag.paste import Message, Paste, Salience

# Classes that any code raises, so that having one in common says little.
_GENERIC_CLASSES = frozenset(
    [
        *dir(builtins),
        "RuntimeException",
        "IllegalArgumentException",
        "IllegalStateException",
        "IOException",
    ]
) | {"Error"}
# Python itself raises these anywhere, in words that libraries imitate.
_INTERPRETER_CLASSES = frozenset(
    f"{kind}Error"
    for kind in "Attribute Import Index Key ModuleNotFound Name Type ZeroDivision".split()
)
# What the operating system says. A project may have the same words, and is seldom who said them.
_SYSTEM_TEXTS = frozenset(tuple(words(os.strerror(number))) for number in errno.errorcode)
# A raising line that the traceback quotes is worth this much matched text.
_QUOTED_WEIGHT = 40.0


@lru_cache(maxsize=4096)
def _project_words(repo: str, package: str) -> frozenset[str]:
    name = project_name(repo).lower()
    parts = words(name)
    names = {name, package, "".join(parts), *parts[:1], *name.replace("_", "-").split("-")[:1]}
    return frozenset(names | {name.removesuffix("js"), repo.lower().partition("/")[0]}) - {""}


def is_named(candidate: Candidate, paste: Paste) -> bool:
    entry = candidate.entry
    return not paste.names.isdisjoint(_project_words(entry.repo, entry.package))


def weight_of(candidate: Candidate) -> float:
    matched = candidate.alignment.matched if candidate.alignment else 0.0
    return max(matched, _QUOTED_WEIGHT * candidate.quoted)


def overlap(a: Candidate, b: Candidate) -> float:
    """The share of a's matched words that b matched too: do they compete for one stretch?"""
    if a.message is not b.message:
        return 0.0
    if not a.alignment or not b.alignment:
        # A quoted line with no words of its own wraps whatever the message says.
        return float(not any(c.quoted and not c.alignment for c in (a, b)) or a.quoted == b.quoted)
    if a.alignment.first > b.alignment.last or b.alignment.first > a.alignment.last:
        return 0.0
    theirs = {j for _, j in b.alignment.pairs}
    return sum([j in theirs for _, j in a.alignment.pairs]) / len(a.alignment.pairs)


def describe_in_paste(candidates: list[Candidate], paste: Paste, index_size: int) -> None:
    """Did this record print this message?"""
    strongest = sorted(((_strength(c) + 5, c) for c in candidates), key=lambda pair: -pair[0])
    sure = [
        c
        for _, c in strongest
        if c.alignment and c.alignment.fills_clause and c.alignment.matched > 8
    ]
    nearest = max((c.topic.similarity or 0 for c in candidates if c.topic), default=0.0)
    leaders: list[tuple[float, Candidate]] = []
    backed: list[Candidate] = []
    for strength, candidate in strongest:
        exact = candidate.quoted or bool(candidate.alignment and candidate.alignment.fills_clause)
        rival, leader = next(
            (pair for pair in leaders if overlap(candidate, pair[1]) >= 0.5), (strength, None)
        )
        if leader is None:
            leaders.append((strength, candidate))
        elif exact and leader.features["missing"] + leader.features.get("cut_off", 0) > 0.15:
            rival = strength
        repo = candidate.entry.repo
        candidate.features = {
            "bias": 1.0,
            "outmatched": math.log(rival / strength),
            "neighbour": any(c.entry.repo == repo and _apart(c, candidate) for c in sure),
            **_wording(candidate),
            **_setting(candidate, paste),
            **(_reworded(candidate.topic, nearest) if candidate.topic and not exact else {}),
        }
        if candidate.features.get("spans_message"):  # Few templates seldom fit by chance.
            candidate.features["among_few"] = max(0.0, 1 - math.log10(index_size + 1) / 4)
        if _is_backed(candidate) and strength > rival / 3:
            backed.append(candidate)
    coded = [c for c in candidates if "code" in c.features]
    for candidate in coded:  # A code that many projects use names none of them.
        candidate.features["code"] /= len({c.entry.repo for c in coded if c.code == candidate.code})
    for _, candidate in strongest:
        if candidate.entry.language and not _is_backed(candidate):
            if not candidate.features["same_class"]:
                candidate.features["few_words_alone"] = max(0.0, 1 - weight_of(candidate) / 20)
            # A few words from one project, in a paste that plainly comes from another.
            candidate.features["stranger"] = weight_of(candidate) < 14 and any(
                c.entry.language and _apart(c, candidate) for c in sure
            )
            candidate.features["rival_backed"] = any(overlap(candidate, c) >= 0.5 for c in backed)


def _apart(a: Candidate, b: Candidate) -> bool:
    return not overlap(a, b) and a.entry.family != b.entry.family


def _is_backed(candidate: Candidate) -> bool:
    """Whether something other than its own words points to this record's project."""
    features = candidate.features
    return bool(candidate.entry.language) and any(
        features[n] for n in ("named", "in_frame", "neighbour")
    )


def _strength(candidate: Candidate) -> float:
    found = candidate.alignment
    if candidate.quoted or not found:
        return weight_of(candidate)
    if found.last < found.text.body:
        return 0.0
    return found.matched * found.matched / (found.matched + found.missing + 0.2 * found.cut_off)


def _wording(candidate: Candidate) -> Features:
    found, weight = candidate.alignment, weight_of(candidate)
    features = {"matched": math.log1p(weight), **_code(candidate)}
    if candidate.quoted:
        return features | {
            "whole": 1.0,
            "missing": 0.0,
            "explains": 1.0,
            "verbatim": 1.0,
            "fills_clause": 1.0,
            "opens_clause": 1.0,
            "quoted": 1.0,
        }
    if not found or found.last < found.text.body:  # A class in common is weighed as such.
        return features | {"matched": 0.0, "missing": 1.0, "unexplained": 1.0}
    total, count = found.matched + found.missing + found.cut_off, len(found.pairs)
    spans = _spans_message(found)
    outside_values = len(found.text.words) - found.text.body - found.filled
    return features | {
        "missing": found.missing / total,
        "cut_off": found.cut_off / total,
        "unexplained": found.inserted / (found.inserted + count),
        "filled": found.filled / (found.filled + count),
        "explains": 1.0 if spans else count / max(count, outside_values),
        "system_text": found.template.words in _SYSTEM_TEXTS,
        "misfit": found.misfits,
        "clean_cut": found.cut_off > 0
        and found.missing < 0.01
        and found.inserted <= 1
        and _opens_clause(found),
        "whole": found.whole,
        "fills_clause": found.fills_clause,
        "verbatim": found.whole and found.verbatim,
        "opens_clause": _opens_clause(found),
        "spans_message": spans,
        "next_to_nothing": max(0.0, 1 - weight / 8),
        "between_values": (0 in found.template.gaps and found.ends_in_placeholder)
        * max(0.0, 1 - weight / 20),
    }


def _code(candidate: Candidate) -> Features:
    """A record's own code names one error. One in its message (ENOENT) may name a whole family."""
    if not candidate.code:
        return {}
    return {"code" if candidate.code == candidate.entry.error_code else "code_in_message": 1.0}


def _opens_clause(found: Alignment) -> bool:
    return found.pairs[0][0] == 0 and (found.first in found.text.breaks or 0 in found.template.gaps)


def _spans_message(found: Alignment) -> bool:
    """Whether the message is this template from end to end, and no mere clause of it is."""
    to_the_end = found.ends_in_placeholder or found.last == len(found.text.words) - 1
    return found.fills_clause and found.first == found.text.body and to_the_end and found.verbatim


def _setting(candidate: Candidate, paste: Paste) -> Features:
    entry, message = candidate.entry, candidate.message
    assert message
    ours = entry.error_class or parse_template(entry.message).label_class
    theirs = short_class(message.error_class)
    same_class = bool(theirs) and (
        ours == theirs
        or theirs in entry.message[:200]
        or (
            ours not in _GENERIC_CLASSES and theirs.endswith(ours or " ")
        )  # With a project's prefix.
    )
    named = is_named(candidate, paste)
    return {
        "same_class": same_class,
        "same_rare_class": same_class and theirs not in _GENERIC_CLASSES,
        "other_rare_class": bool(
            entry.language and ours and theirs and not same_class and theirs not in _GENERIC_CLASSES
        ),
        "other_class": bool(ours and theirs and not same_class),
        "named": named,
        "in_frame": bool(candidate.place) / (1 + candidate.frame_depth),
        **({} if named or candidate.place else _elsewhere(candidate, message)),
        "other_language": entry.language not in ("", "c")
        and paste.language not in ("", entry.language),
        "described": not entry.language,  # Its message is from documentation, and so is loose.
        "minor_line": message.salience < min(Salience.ERROR, paste.messages[0].salience),
    }


def _elsewhere(candidate: Candidate, message: Message) -> Features:
    """The frames are in sight, and neither the record's file nor its project is among them."""
    found = candidate.alignment
    # Native code leaves no frames, and an error quoted inside another has lost its own.
    quoted_inside = found and found.fills_clause and found.first > found.text.body + 2
    if not message.frames or candidate.entry.language in ("", "c") or quoted_inside:
        return {}
    in_library = any(sign in message.frames[0].path for sign in ("-packages/", "node_modules/"))
    if (
        in_library
        or message.error_class in _INTERPRETER_CLASSES
        or not (found and found.fills_clause)
    ):
        return {"raised_elsewhere": 1.0}
    return {"only_own_frames": 1.0}  # People cut a library's frames out of what they paste.


def _reworded(topic: Topic, nearest: float) -> Features:
    features = {"searched": 1.0, "in_record": topic.in_record}
    if topic.similarity is not None:
        features |= {"embedded": 1.0, "similarity": topic.similarity}
        features["behind_nearest"] = nearest - topic.similarity
    return features


def describe_for_question(
    candidates: list[Candidate], paste: Paste, by_form: list[Candidate]
) -> None:
    """Which of these records does the question ask about? Only differences between them count."""
    recited = {c.entry.number for c in by_form if _is_recited(c)}
    for candidate in candidates:
        topic = candidate.topic
        assert topic
        if candidate.entry.number in recited:  # The words that its record lacks are then values.
            topic.in_record = topic.telling = 1.0
        wording = {
            "telling": topic.telling,
            "of_message": topic.of_message,
            "phrases": topic.phrases,
        }
        if topic.similarity is None:  # The words then have to speak for the meaning too.
            wording = {f"unembedded_{name}": value for name, value in wording.items()}
            wording |= {"unembedded": 1.0, "unembedded_in_record": topic.in_record}
        else:
            wording["similarity"] = topic.similarity
        candidate.features = {
            **wording,
            **_code(candidate),
            "named": is_named(candidate, paste),
            "documented": candidate.entry.documented,
        }


def _is_recited(candidate: Candidate) -> bool:
    """Whether the question is this message, with names or numbers and no prose for its values."""
    found = candidate.alignment
    if not found or not candidate.features.get("spans_message"):
        return False
    return not any(word.isalpha() for value in found.values().values() for word in value.split())
