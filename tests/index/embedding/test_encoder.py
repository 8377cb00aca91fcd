import json
import subprocess
import sys

import pytest

from index.embedding import DEFAULT_MODEL, DEFAULT_REVISION
from index.searched_text import full_text
from tests.support import SEED_FILES, environment, loopback, many, whyerr, write_lines
from whyerr.ingest.formats.files import FileReader


def test_int8_vectors_agree_with_sentence_transformers(encoder):
    import torch
    from sentence_transformers import SentenceTransformer

    texts = [
        "x",
        "why is my pod pending?",
        "Größe überschritten 失败",
        *map(full_text, FileReader(SEED_FILES)),
    ]
    original = SentenceTransformer(
        DEFAULT_MODEL,
        revision=DEFAULT_REVISION,
        device="cpu",
        model_kwargs={"dtype": torch.float32},
    )
    assert encoder.revision == DEFAULT_REVISION
    expected = original.encode(texts, normalize_embeddings=True)
    assert (encoder.encode(texts, "document") * expected).sum(axis=1).min() > 0.98


def test_answering_imports_no_torch(encoder, index):
    script = (
        "import sys; from api.cli import cli\n"
        "cli(['ask', 'my keyframes are stale', '--json', '--no-handbook', '--index', sys.argv[1]], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules and 'onnxruntime' in sys.modules"
    )
    output = subprocess.check_output([sys.executable, "-c", script, index], env=environment())
    assert json.loads(output)["matches"][0]["matchType"] == "semantic"


def test_a_model_that_cannot_be_downloaded_gives_one_message_and_loses_nothing(index, tmp_path):
    with loopback(lambda _: (404, {"X-Error-Code": "RepoNotFound"}, b"")) as hub:
        env = {"HF_ENDPOINT": hub.url, "WHYERR_CACHE": str(tmp_path)}
        done = whyerr(index, "add", SEED_FILES[0], "--model", "nobody/nothing", status=1, env=env)
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error")]
    assert len(errors) == 1 and "nobody/nothing" in errors[0] and "--model" in errors[0]
    status = json.loads(whyerr(index, "status", "--json").stdout)
    assert (status["records"], status["embedded"], status["model"]) == (1, 0, DEFAULT_MODEL)


@pytest.fixture
def unexportable_model(tmp_path):
    """A real sentence-transformers folder. Static embeddings take no attention mask."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.train_from_iterator(
        map(full_text, FileReader(SEED_FILES)), trainers.BpeTrainer(show_progress=False)
    )
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=32)]).save(
        str(tmp_path / "static")
    )
    return tmp_path / "static"


def test_another_model_is_refused_with_the_command_that_switches(
    encoder, index, tmp_path, unexportable_model
):
    whyerr(index, "add", write_lines(tmp_path / "r.jsonl", many(3)))
    refusal = whyerr(index, "ask", "anything", "--model", unexportable_model, status=1).stderr
    command = refusal.partition("switch with: whyerr ")[2].split()
    switched = whyerr(index, *command, env={"WHYERR_CACHE": str(tmp_path)})
    assert "won't export" in switched.stderr
    status = json.loads(whyerr(index, "status", "--json").stdout)
    assert (status["embedded"], status["model"]) == (3, str(unexportable_model))
