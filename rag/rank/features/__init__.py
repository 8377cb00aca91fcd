"""The models. Each feature is defined once: name, sign, group, meaning and function."""

from typing import Any

from rag.rank.evidence import Evidence
from rag.rank.features import (
    context,
    guess_verdict,
    pages,
    paste_verdict,
    question,
    question_verdict,
    rewording,
    rivals,
    wording,
)
from rag.rank.linear import Model

PASTE = Model[Evidence](vars(wording), vars(pages), vars(context), vars(rivals), vars(rewording))
PASTE_VERDICT = Model[paste_verdict.Root](vars(paste_verdict))
QUESTION = Model[question.Asked](vars(question))
QUESTION_VERDICT = Model[question_verdict.Listed](vars(question_verdict))
GUESS_VERDICT = Model[guess_verdict.Guessed](vars(guess_verdict))

MODELS: dict[str, Model[Any]] = {
    "paste": PASTE,
    "paste_verdict": PASTE_VERDICT,
    "question": QUESTION,
    "question_verdict": QUESTION_VERDICT,
    "guess_verdict": GUESS_VERDICT,
}
