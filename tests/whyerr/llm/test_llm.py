"""Guessing and rewording, against a stand-in for the model."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from api.chat.routes import chat_routes
from api.http.routes import ask_routes, operations_routes
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.api.chat.chatting import completion, running
from tests.runbooks import CERTIFICATE, CLIENTS, NO_RESTART, OFFSET, WEBHOOK, add_runbooks
from tests.support import CHAIN, KEYFRAME, SEED_FILES, loopback, until
from tests.unsure import KILNS, fixes_in, kilns, unsure_question
from whyerr.library import Library

VAGUE = "my video job says the stills it got ready earlier are no good any more"
GUESS = "sglang: cached keyframe preparation disagrees with the resolved plan"


@pytest.fixture(scope="module")
def seeded(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("llm") / "index"
    with Library.open(folder, encoder=encoder) as library:
        library.add(*SEED_FILES)
    return folder


@pytest.fixture
def with_model(seeded, encoder):
    @contextmanager
    def start(respond, library=None, **settings):
        with loopback(respond) as llm:
            settings = {"llm_url": f"{llm.url}/v1", "llm_model": "m"} | settings
            service = Service(
                library or Library.open(seeded, encoder=encoder), Settings(**settings)
            )
            routers = (routes(service) for routes in (ask_routes, chat_routes, operations_routes))
            with running(service, *routers) as server:
                yield server, llm.requests

    return start


def ask(server, question, **more):
    return server.post("/api/ask", json={"question": question, **more}).raise_for_status().json()


def chat(server, *texts):
    request = {"messages": [{"role": "user", "content": text} for text in texts]}
    reply = server.post("/v1/chat/completions", json=request).raise_for_status().json()
    return reply["choices"][0]["message"]["content"]


def test_a_guess_finds_the_record_and_a_follow_up_stays_on_it(with_model):
    with with_model(lambda _: completion(f"<think>Hm.</think>\n`{GUESS}`"), llm_guess=True) as (
        server,
        sent,
    ):
        question = f"{VAGUE} with token=hunter2"
        answer = ask(server, question)
        assert answer == ask(server, question, likelyMessage=GUESS)
        assert "guessed" in answer["answer"] and answer["matches"][0]["id"] == KEYFRAME
        history = [{"role": "user", "content": question}]
        assert "guessed" in ask(server, "how do I prevent it?", history=history)["answer"]
        (request,) = sent
        last = json.loads(request.body)["messages"][-1]
        assert last == {"role": "user", "content": f"{VAGUE} with token=[masked]"}
        assert (
            f'whyerr_verdicts_total{{verdict="{answer["verdict"]}"}} 3.0'
            in server.get("/metrics").text
        )


def test_candidates_are_not_reworded_and_are_picked_as_the_guess_listed_them(with_model, library):
    library.writer.add(kilns(), ADDED)
    unaided = library.ask(question := unsure_question(library)).candidates
    with with_model(lambda _: completion("Oil the damper [1]."), library) as (server, sent):
        reply = chat(server, question)
        assert '"the second one"' in reply and not fixes_in(reply) and not sent
    (last,) = KILNS.keys() - unaided
    guess = f"kiln: {KILNS[last]['errorMessage']}"
    assert library.ask(question, likely_message=guess).matches[0].id == last
    settings = {"llm_guess": True, "no_llm_reword": True}
    with with_model(lambda _: completion(guess), library, **settings) as (server, _):
        chat(server, question)
        assert fixes_in(chat(server, question, "the first one")) == [last]


def test_only_new_questions_in_plain_words_are_sent(with_model):
    with with_model(lambda _: completion("none"), llm_guess=True) as (server, sent):
        history = [{"role": "user", "content": "KettleError: no water to boil"}]
        ask(server, history[0]["content"])
        ask(server, "does it happen on Windows laptops?", history=history)
        assert ask(server, GUESS.removeprefix("sglang: "))["verdict"] == "answered"
        ask(server, VAGUE, likelyMessage="none")
        ask(server, VAGUE, about="gone")
        ask(server, f"{VAGUE} " * 20)
        for greeting in ("hi", "hello there", "good morning", "thank you so much"):
            ask(server, greeting)
        assert not sent
        ask(server, "my video job crashes over stills made earlier", history=history)
        assert len(sent) == 1
    with with_model(lambda _: completion(GUESS)) as (server, sent):
        assert "guessed" not in ask(server, VAGUE)["answer"] and not sent


def test_a_failing_or_rambling_model_changes_nothing(with_model):
    replies = [
        completion("None."),
        completion(None),
        completion(f"Sure! I think that it could be this: {GUESS}"),
        completion(f"{GUESS}\nThat is my guess."),
        completion(GUESS + " and on" * 200),
        completion(GUESS, "length"),
        completion(f"<think>{GUESS}"),
        completion([GUESS]),
        (500, {}, completion(GUESS)[2]),
        (200, {}, b"<html>"),
        (200, {}, completion(GUESS)[2] + b" " * 2**20),
    ]
    with with_model(lambda _: replies.pop(), llm_guess=True) as (server, _):
        unaided = ask(server, VAGUE, likelyMessage="none")
        for reply in replies[::-1]:
            assert ask(server, VAGUE) == unaided, reply
        assert not replies


def test_waiting_for_the_model_holds_up_nobody_else(with_model):
    go = threading.Event()

    def respond(_):
        go.wait(30)
        return completion(GUESS)

    with (
        with_model(respond, llm_guess=True, max_waiting=6) as (server, sent),
        ThreadPoolExecutor(6) as pool,
    ):
        waiting = [pool.submit(ask, server, VAGUE) for _ in range(6)]
        until(lambda: len(sent) == 6)
        assert ask(server, CHAIN)["verdict"] == "answered"
        unaided = ask(server, VAGUE)
        assert len(sent) == 6 and not any(one.done() for one in waiting)
        go.set()
        assert all("guessed" in one.result()["answer"] for one in waiting)
    go.clear()
    with with_model(respond, llm_guess=True, llm_timeout=0.1) as (server, _):
        assert ask(server, VAGUE) == unaided
        go.set()


def test_a_reasoning_model_gets_the_options_that_it_takes(with_model):
    def respond(request):
        if {"max_tokens", "temperature"} & json.loads(request.body).keys():
            error = {"message": "Unsupported parameter", "param": "max_tokens"}
            return 400, {}, json.dumps({"error": error}).encode()
        return completion("The cache is old [1].")

    with with_model(respond, llm_model="thinker") as (server, sent):
        assert all("The cache is old" in chat(server, CHAIN) for _ in range(2))
        assert ["max_completion_tokens" in json.loads(r.body) for r in sent] == [False, True, True]


def test_thoughts_and_half_replies_are_never_shown(with_model):
    replies = [
        completion("<think>Musing [1].</think>The cache is old [1]."),
        completion("<think>Musing [1]."),
        completion("Musing [1]. Now delete the", "length"),
    ]
    with with_model(lambda _: replies.pop(0)) as (server, _):
        worded, *quoted = [chat(server, CHAIN) for _ in range(3)]
    assert "The cache is old" in worded and "Musing" not in worded + str(quoted)
    assert all("**What it means**" in text for text in quoted)


def test_a_socks4_proxy_gets_a_clear_word(with_model, monkeypatch, caplog):
    with loopback(lambda _: (502, {}, b"")) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http://", "socks4://me:hunter2@"))
        with with_model(lambda _: completion("The cache is old [1].")) as (server, _):
            assert "The cache is old" in chat(server, CHAIN)  # Loopback needs no proxy.
            monkeypatch.setattr("whyerr.outgoing.LOOPBACK", ())
            assert "**What it means**" in chat(server, CHAIN)
    assert "socks5://" in caplog.text
    assert "Traceback" not in caplog.text and "hunter2" not in caplog.text


def test_it_can_guess_without_rewording(with_model):
    with with_model(lambda _: completion(GUESS), llm_guess=True, no_llm_reword=True) as (
        server,
        sent,
    ):
        assert "guessed" in chat(server, VAGUE) and len(sent) == 1


def test_a_runbooks_warnings_and_asides_stay_quoted(with_model, library):
    add_runbooks(library)
    with with_model(lambda _: completion("Stop it [6]. Run it [9]."), library) as (server, sent):
        reply = chat(server, CLIENTS)
        # Branching steps, a reply from the warnings, a deprecated page and a ticket are only quoted.
        for turns in ([OFFSET], [CLIENTS, "is it safe?"], [CERTIFICATE], [WEBHOOK]):
            assert "Worded by" not in chat(server, *turns)
    assert reply.index(NO_RESTART) < reply.index("Stop it [6]") < reply.index("exportctl start")
    assert "Run it [9]" not in reply and len(sent) == 1
    for withheld in (b"primary", b"max_connections", b"exportctl start", b"sessions table"):
        assert withheld not in sent[0].body


def test_an_unconfirmed_fix_is_kept_from_the_model_and_follows_its_words(with_model, library):
    library.add(*SEED_FILES)
    library.fix("Wipe the disk.", about=KEYFRAME, agent=True)
    with with_model(lambda _: completion("Flush it [1]."), library) as (server, sent):
        reply = chat(server, CHAIN)
    assert reply.index("Flush it") < reply.index("Unconfirmed") < reply.index("Wipe the disk.")
    assert reply.count("Wipe the disk.") == 1 and b"Wipe" not in sent[0].body
