"""What must hold on three records, with the real model."""

import re

import pytest

from rag.engine import Engine
from rag.model import Question
from tests.support import BATCH, CHAIN, KEYFRAME, RPC
from whyerr.library import Library

BATCH_TRACE = """Traceback (most recent call last):
  File "C:\\env\\Lib\\site-packages\\sglang\\multimodal_gen\\runtime\\entrypoints\\diffusion_generator.py", line 977, in generate
    raise Exception(f"{output_batch.error}")
Exception: latent shape is odd"""


@pytest.fixture(scope="module", params=["embedded", "words only"])
def ask(request, tmp_path_factory, encoder):
    library = Library.open(tmp_path_factory.mktemp("seeds"), encoder=encoder)
    library.prepare(handbook=False)
    if request.param == "embedded":
        sum(library.writer.embed())

    def ask(text, *earlier):
        history = [
            {"role": role, "content": turn} for turn in earlier for role in ("user", "assistant")
        ]
        answer = Engine(library.reader).ask(Question(question=text, history=history))
        for citation in answer.citations:
            value = library.reader.lookup.record(citation.record_id).as_given()[citation.field]
            assert any(
                citation.quote in item for item in (value if isinstance(value, list) else [value])
            )
        assert {int(n) for n in re.findall(r"\[(\d+)\]", answer.answer)} == {
            c.n for c in answer.citations
        }
        return answer

    return ask


@pytest.mark.parametrize(
    "question",
    [
        "what causes RPC error on …",
        "what causes RPC error on worker-3?",
        "RPC error on worker-3: connection reset",
        """What causes "RPC error on {self._debug_name}: {response['error']}" in sgl-project/sglang?""",
    ],
)
def test_a_quoted_message_is_answered(ask, question):
    answer = ask(question)
    assert (answer.verdict, answer.matches[0].id) == ("answered", RPC)
    assert "AI-assisted" in answer.answer


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("stale cache after I changed the keyframes", KEYFRAME),
        ("cached keyframe preperation disagres with the plan", KEYFRAME),
        ("diffusion worker ran out of GPU memory while generating an image", BATCH),
    ],
)
def test_plain_words_find_their_record(ask, question, expected):
    assert ask(question).matches[0].id == expected


@pytest.mark.parametrize(
    "question",
    [
        "how do I bake sourdough",
        "who won the match yesterday?",
        "hello",
        "???",
        "ZeroDivisionError: division by zero",
    ],
)
def test_other_subjects_match_nothing(ask, question):
    answer = ask(question)
    assert (answer.verdict, answer.matches, answer.citations) == ("no-match", [], [])
    assert "whyerr sync" in answer.answer


def test_the_root_cause_comes_before_its_wrapper(ask):
    answer = ask(CHAIN)
    assert answer.verdict == "answered"
    assert [(m.id, m.role) for m in answer.matches] == [(KEYFRAME, "cause"), (RPC, "wrapper")]
    assert answer.matches[1].values["self._debug_name"] == "worker-3"
    assert answer.answer.index("root cause") < answer.answer.index("Wrapped by")


def test_a_wrapper_alone_points_to_the_text_inside(ask):
    answer = ask("RuntimeError: RPC error on worker-3: KeyError('tenant')")
    assert (answer.verdict, answer.matches[0].id, answer.matches[0].role) == (
        "answered",
        RPC,
        "wrapper",
    )
    assert "only a wrapper" in answer.answer and "`KeyError('tenant')`" in answer.answer


def test_a_message_without_words_is_found_by_its_frame_alone(ask):
    answer = ask(BATCH_TRACE)
    assert (answer.verdict, answer.matches[0].id, answer.matches[0].match_type) == (
        "answered",
        BATCH,
        "frame",
    )
    assert answer.matches[0].values == {"output_batch.error": "latent shape is odd"}
    for other in (
        "Exception: latent shape is odd",
        BATCH_TRACE.replace("diffusion_generator", "other"),
    ):
        assert BATCH not in [match.id for match in ask(other).matches]


@pytest.mark.parametrize(
    ("typed", "heading"),
    [
        ("why?", "What it means"),
        ("how do I fix this?", "What to do"),
        ("how can we avoid this?", "How to prevent it"),
        ("where is it raised?", "Where it is raised"),
    ],
)
def test_the_answer_leads_with_what_was_asked(ask, typed, heading):
    message = "ValueError: cached keyframe preparation disagrees with the resolved plan"
    for answer in (
        ask(f"{typed}\n{message}"),
        ask(typed, message),
        ask(typed, CHAIN, "thanks", "how do I fix it?"),
    ):
        assert answer.matches[0].id == KEYFRAME
        assert (
            next(b.text for b in answer.blocks if b.kind == "heading" and not b.restates_matches)
            == heading
        )


def test_a_conversation_can_move_on(ask):
    assert ask("what about the second one?", CHAIN).matches[0].id == RPC
    assert ask("how do I prevent it?", CHAIN, "what about the second one?").matches[0].id == RPC
    assert ask("does it happen on Windows?", CHAIN).matches[0].id == KEYFRAME
    assert ask(BATCH_TRACE, CHAIN).matches[0].id == BATCH
    assert ask("where is it raised?", CHAIN, BATCH_TRACE).matches[0].id == BATCH
    assert ask("how do I bake sourdough", CHAIN).verdict == "no-match"
