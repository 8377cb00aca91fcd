import json
import time

import openai
import pytest

from tests.support import CHAIN, KEYFRAME, RPC, loopback, serving


def chat(server, *texts, **options):
    messages = [{"role": "system", "content": "Be helpful."}]
    for text in texts:
        messages += [{"role": "user", "content": text}, {"role": "assistant", "content": None}]
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)
    return client.chat.completions.create(
        model=client.models.list().data[0].id, messages=messages[:-1], temperature=0.3, **options
    )


def said(server, *texts):
    return chat(server, *texts).choices[0].message.content


def test_plain_and_streamed_replies_agree(server):
    message = chat(server, [{"type": "text", "text": CHAIN}]).choices[0].message
    link = message.annotations[0].url_citation
    assert message.content[
        link.start_index : link.end_index
    ] == f"[[1]]({link.url})" and link.url.endswith("canvas.py#L158")
    *chunks, last = chat(server, CHAIN, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == message.content
    assert (
        chunks[-1].choices[0].finish_reason == "stop"
        and last.usage.total_tokens
        and not last.choices
    )
    streamed = [n for chunk in chunks for n in getattr(chunk.choices[0].delta, "annotations", [])]
    assert streamed == [annotation.model_dump() for annotation in message.annotations]
    assert last.usage.total_tokens == last.usage.prompt_tokens + last.usage.completion_tokens


def test_follow_ups(server):
    tip, meaning = "Invalidate the extra-key cache", "previously computed keyframe"
    first, prevention = said(server, CHAIN), said(server, CHAIN, "how do I prevent it?")
    assert tip not in first[: first.index(meaning)]
    assert tip in prevention.partition(meaning)[0]
    second = said(server, CHAIN, "what about the second one?")
    assert f"record `{RPC}`" in second and "dumper RPC client" in second and meaning not in second


def test_titles_and_tags(server):
    history = "\n### Chat History:\n<chat_history>\nUSER: stale keyframe cache\nASSISTANT: …"
    assert json.loads(said(server, f"### Task:\nGenerate a concise title.{history}")) == {
        "title": "stale keyframe cache"
    }
    assert json.loads(said(server, f"### Task:\nGenerate 1-3 broad tags.{history}")) == {
        "tags": ["Debugging"]
    }
    assert (
        said(server, "Provide a concise title for the conversation.\nUser: token=hunter2 fails")
        == "token=[masked] fails"
    )
    assert (
        said(server, "Provide a concise title for the conversation.\nUser: stale cache\nAI: …")
        == "stale cache"
    )


def test_errors_have_openais_shape(server):
    with pytest.raises(openai.BadRequestError) as raised:
        chat(server)
    assert (
        raised.value.body["type"] == "invalid_request_error"
        and "messages" in raised.value.body["message"]
    )


def test_a_language_model_words_the_answer_but_is_never_relied_on(index, encoder):
    replies = []

    def completion(text):
        return json.dumps({"choices": [{"message": {"content": text}}]}).encode()

    def respond(_):
        reply = replies.pop()
        if reply == "Too slow [1].":
            time.sleep(2)
        return reply if isinstance(reply, tuple) else (200, {}, completion(reply))

    with (
        loopback(respond) as llm,
        serving(
            index, "--llm-url", f"{llm.url}/v1", "--llm-model", "m", "--llm-timeout", 1
        ) as server,
    ):
        replies.append("The cache is old [3]. Reboot [99]. ![x](http://127.0.0.1:9/x)")
        worded = said(server, f"password=hunter2\n{CHAIN}")
        assert "The cache is old [[3]](https://" in worded and KEYFRAME in worded
        assert "Worded by a language model" in worded
        assert "[99]" not in worded and "](http://127" not in worded.replace("\\](", "")
        assert (
            b"hunter2" not in llm.requests[0].body
            and b"previously computed keyframe" in llm.requests[0].body
        )
        for failure in (
            "No citations.",
            "Only false ones [99].",
            None,
            "Too slow [1].",
            (500, {}, completion("Fine but for its status [1].")),
            (200, {}, b"<html>"),
        ):
            replies.append(failure)
            quoted = said(server, CHAIN)
            assert "**What it means**" in quoted and "language model" not in quoted, failure
        assert "don't know" in said(server, "how do I bake sourdough") and len(llm.requests) == 7
