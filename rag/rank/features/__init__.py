"""The five models. A feature is a decorated function, whose docstring is its meaning."""

from typing import Any

from rag.rank.evidence import Evidence
from rag.rank.features import (
    context,
    documents,
    guess_verdict,
    paste_verdict,
    question,
    question_verdict,
    rewording,
    rivals,
    template,
    tools,
)
from rag.rank.scorer import BIAS, Model

_BIAS = {BIAS.name: BIAS}
PASTE = Model[Evidence](_BIAS, *map(vars, (template, documents, tools, context, rivals, rewording)))
PASTE_VERDICT = Model[paste_verdict.Root](_BIAS, vars(paste_verdict))
QUESTION = Model[question.Asked](vars(question))
QUESTION_VERDICT = Model[question_verdict.Listed](_BIAS, vars(question_verdict))
GUESS_VERDICT = Model[guess_verdict.Guessed](_BIAS, vars(guess_verdict))

MODELS: dict[str, Model[Any]] = {
    "paste": PASTE,
    "paste_verdict": PASTE_VERDICT,
    "question": QUESTION,
    "question_verdict": QUESTION_VERDICT,
    "guess_verdict": GUESS_VERDICT,
}
