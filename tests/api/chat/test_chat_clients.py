"""What Open WebUI, Continue and OpenAI's newer clients send."""

import base64
import json

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.http.bodies import MAX_PARTS, MAX_VALUES, has_too_many_parts
from tests.support import CHAIN, HOSTILE, KEYFRAME

LOG = f"INFO starting\nINFO loading\n{CHAIN}\nINFO stopping"
CONTEXT = (
    "### Task:\nRespond to the user query using the provided context, with citations "
    '(e.g., <source id="1">).\n\n### Guidelines:\n- Do not use XML tags.\n\n<context>\n'
    f'<source id="1" name="a > b.log" resource-type="file">{LOG}</source>\n</context>\n'
)
TIP, MEANING = "Invalidate the extra-key cache", "previously computed keyframe"


@pytest.fixture(scope="module")
def client(server):
    return openai.OpenAI(
        base_url=f"{server.url}/v1", api_key="none", max_retries=0, _strict_response_validation=True
    )


def said(client, *texts, system="Be helpful."):
    messages = [{"role": "system", "content": system}]
    messages += [{"role": "user", "content": text} for text in texts]
    reply = client.chat.completions.create(model="whyerr", messages=messages)
    return reply.choices[0].message.content


def data_url(data):
    return f"data:text/plain;base64,{base64.b64encode(data).decode()}"


def attached(**file):
    return [{"type": "text", "text": "why did my job die?"}, {"type": "file", "file": file}]


def test_an_attached_log_is_answered_wherever_the_client_puts_it(client):
    words = "why did my job die?"
    replies = [
        said(client, f"{CONTEXT}\n{words}"),
        said(client, f"{CONTEXT}\n<user_query>\n{words}\n</user_query>\n\n{words}"),
        said(client, words, system=f"Be helpful.\n{CONTEXT}"),
        said(client, words, system=f"The user's log:\n{LOG}"),
        said(client, system=LOG),
        said(client, attached(file_data=data_url(LOG.encode()))),
        said(client, attached(file_data=data_url(LOG.encode("utf-16")))),
        said(client, attached(file_data=base64.b64encode(LOG.encode()).decode())),
    ]
    assert [reply.startswith("This is") and MEANING in reply for reply in replies] == [True] * 8


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
def test_an_attached_log_reads_alike_in_every_encoding(client, encoding):
    log = "KilnError: le four à café est fermé".encode(encoding)
    assert "à café est fermé" in said(client, attached(file_data=data_url(log)))


def test_a_chat_goes_on_from_its_log_and_can_leave_it(client):
    for turns in (
        ["what's wrong?", f"{CONTEXT}\nhow do I prevent it?"],
        [attached(file_data=data_url(LOG.encode())), "how do I prevent it?"],
    ):
        assert TIP in said(client, *turns).partition(MEANING)[0]
    moved_on = said(client, "what's wrong?", f"{CONTEXT}\nValueError: {HOSTILE['errorMessage']}")
    assert "`hostile`" in moved_on and KEYFRAME not in moved_on
    unknown = said(client, "what's wrong?", f"{CONTEXT}\nKettleError: no water to boil")
    assert "don't know" in unknown


def test_a_file_that_cannot_be_read_is_not_passed_over_in_silence(client):
    for content in (
        attached(file_id="file-1"),
        attached(file_data=data_url(b"\x89PNG\0\0")),
        attached(file_data="not base64!"),
        '<attached_files>\n<file type="file" id="1" name="a.log"/>\n</attached_files>\n\nwhy?',
    ):
        assert "couldn't read the attached file" in said(client, content)


def test_chores_of_open_webui_and_continue(client):
    history = f"\n### Chat History:\n<chat_history>\nUSER: {CONTEXT}\n</chat_history>"
    follow_ups = said(client, f"### Task:\nPredict 3-5 useful messages to send next.{history}")
    assert "How do I fix it?" in json.loads(follow_ups)["follow_ups"]
    queries = said(client, f"### Task:\nDecide on search queries.{history}")
    assert json.loads(queries)["queries"] == []
    title = "Given the following... please reply with a title for the chat, in 3-4 words.\n\n"
    assert said(client, f"{title}stale keyframe cache\nand more") == "stale keyframe cache"
    assert MEANING in said(client, f"### Task:\nExplain this.\n{CHAIN}")


def test_responses_plain_and_streamed(client):
    response = client.responses.create(model="whyerr", input=CHAIN, instructions="Be brief.")
    assert response.output_text == said(client, CHAIN) and response.status == "completed"
    link = response.output[0].content[0].annotations[0]
    assert response.output_text[link.start_index : link.end_index] == f"[[1]]({link.url})"
    with client.responses.stream(model="whyerr", input=CHAIN) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert "".join(deltas) == stream.get_final_response().output_text == response.output_text


def test_responses_take_files_and_earlier_turns_but_store_none(client):
    file = {"type": "input_file", "filename": "a.log", "file_data": data_url(LOG.encode())}
    turns = [{"role": "user", "content": [file]}]
    first = client.responses.create(model="whyerr", input=turns)
    turns += [*first.output, {"type": "reasoning", "id": "rs_1", "summary": []}]
    turns += [{"role": "user", "content": [{"type": "input_text", "text": "how do I prevent it?"}]}]
    second = client.responses.create(model="whyerr", input=turns)
    assert MEANING in first.output_text and TIP in second.output_text.partition(MEANING)[0]
    with pytest.raises(openai.BadRequestError, match="Send the earlier turns"):
        client.responses.create(model="whyerr", input="why?", previous_response_id=first.id)


@pytest.mark.parametrize(
    ("route", "key"), [("chat/completions", "messages"), ("responses", "input")]
)
def test_tiny_parts_are_refused_and_a_log_of_json_is_not(server, route, key):
    def send(content):
        return server.post(f"/v1/{route}", json={key: [{"role": "user", "content": content}]})

    for part in ({}, 1, "", {"text": "a"}):
        refusal = send([part] * 200_000)
        assert refusal.status_code == 413 and "10,000 parts" in refusal.json()["error"]["message"]
    assert MEANING in send([{"text": CHAIN}, *[{}] * (MAX_PARTS - 10)]).text
    assert send('{"a":[1,"\\\\"]},' * MAX_PARTS * 2).status_code == 200


@settings(max_examples=30)
@given(st.text('"\\{[,u0 é'), st.sampled_from(["utf-8", "utf-16"]))
def test_no_text_hides_parts_or_passes_for_them(text, encoding):
    def body(count):
        return json.dumps([text, *[0] * count], ensure_ascii=False).encode(encoding)

    assert has_too_many_parts(body(MAX_VALUES)) and not has_too_many_parts(body(MAX_VALUES - 1))
