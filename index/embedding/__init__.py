"""Text to vectors. `load_encoder` picks the runtime; the rest of whyerr sees only `Encoder`."""

import os
import sys
from collections.abc import Sequence
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

DEFAULT_MODEL = "ibm-granite/granite-embedding-small-english-r2"
# The ranking is fitted to this commit, and the handbook's shipped vectors are made with it.
DEFAULT_REVISION = "2ab6fa8ea2d674564defd37171ae19079b864b33"
MAX_TOKENS = {"query": 64, "document": 512}

Vectors = NDArray[np.float32]
Role = Literal["query", "document"]


def _turn_off_telemetry() -> None:
    """Do it here, where the libraries load. At start-up, `run`'s command would inherit it."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    # A program may have loaded them before whyerr.
    if runtime := sys.modules.get("onnxruntime"):
        runtime.disable_telemetry_events()
    if hub := sys.modules.get("huggingface_hub.constants"):
        vars(hub)["HF_HUB_DISABLE_TELEMETRY"] = True


_turn_off_telemetry()


class Encoder(Protocol):
    """Embeds texts. whyerr's own also have a `revision`: a commit, or a hash of the weights."""

    # The cosines that this model gives unrelated and related texts (see calibration.py).
    scale: tuple[float, float]

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        """Return one unit vector for each text."""

    def cuts_off(self, document: str) -> bool:
        """Return whether the end of this document lies past the model's token limit."""
