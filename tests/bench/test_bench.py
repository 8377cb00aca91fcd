"""The fitting, which writes the weights."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from bench import fit, regression
from bench.cases import Case
from bench.figures import Outcome, figures
from bench.gathering import decide, gather, paste_rows
from bench.indexes import Hiding
from bench.queries import Query, read_everyday
from bench.synthetic.pastes import Corpus
from bench.synthetic.values import fill
from index.entry import Filter
from index.provenance import ADDED
from rag.parse import parse
from rag.rank.features import MODELS, PASTE
from rag.rank.scorer import Linear, Model, Sign, feature
from rag.rank.weights import WEIGHTS_FILE, Weights, fitted_weights
from rag.retrieve import IndexView
from rag.search import search
from tests.support import WordEncoder, many, record
from whyerr import WhyerrError
from whyerr.ingest.handbook import read_handbook
from whyerr.library import Library

FILES = [
    "shop/cart.py",
    "cmd/ship.go",
    "src/lock.rs",
    "lib/route.js",
    "src/main/java/org/orm/Pool.java",
]
RECORDS = [
    record(f"{row['errorMessage']} {{count}}", f"acme/p{n % 5}", filePath=FILES[n % 5], lineNumber=n + 1, errorClass="ShopError")
    for n, row in enumerate(many(100))
]  # fmt: skip


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    encoder = WordEncoder()
    library = Library.open(tmp_path_factory.mktemp("bench"), encoder=encoder)
    library.writer.add(RECORDS, ADDED)
    sum(library.writer.embed())
    lookup = library.reader.lookup
    view = IndexView(library.index.refresh(), lookup, Filter(), lambda: encoder)
    asked = [
        Query("ask", f"why {r.error_message[7:27]}?", frozenset([r.id]), r.repo)
        for r in RECORDS[:20]
    ]
    return [
        Case(
            "whole corpus",
            1.0,
            replace(
                view, lookup=Hiding(lookup, set(map(lookup.entry_of, q.hidden)), q.hidden_repo)
            ),
            replace(q, track=q.track.replace("synthetic", "paste")),
            frozenset(map(lookup.entry_of, q.gold)),
            frozenset(),
        )
        for q in [*Corpus(RECORDS).pastes(150), *asked]
    ]


def test_what_is_fitted_is_what_is_served(cases):
    weights = fitted_weights()
    for case in cases:
        served, fitted = (
            search(case.view, parse(case.query.text), weights),
            decide(gather(case, weights), weights),
        )
        assert [(r.candidate.entry, r.score) for r in fitted.ranked] == [(r.candidate.entry, r.score) for r in served.ranked]  # fmt: skip


def test_a_fit_from_nothing_learns_to_answer_and_to_refuse(cases):
    zero = Weights(**{name: Linear([0.0] * len(model.names)) for name, model in MODELS.items()})
    made = np.concatenate(
        [regression.table(list(paste_rows(gather(c, zero))), PASTE) for c in cases[:100]]
    )
    weights = fit.fit(made, fit.examples(cases[:100] + cases[150:], zero), zero)
    assert Weights.from_names(weights.by_name()).by_name() == weights.by_name()

    def unseen(by):
        return figures([Outcome.of(c, decide(gather(c, by), by)) for c in cases[100:150]])

    assert unseen(zero)["coverage"] == 0
    assert unseen(weights)["coverage"] > 90 and unseen(weights)["false"] == 0


def test_a_weight_keeps_its_features_sign():
    def signed(sign):
        model = Model({"x": feature(sign, "g")(lambda seen: seen)})
        rows = regression.table([([1.0], False, 5.0), ([1.0], True, 1.0)], model)
        return regression.logistic(model, rows, 0.0, Linear([0.0])).weights[0]

    assert signed(Sign.FOR) == 0 and signed(Sign.EITHER) == pytest.approx(np.log(1 / 5), abs=0.01)


@pytest.mark.parametrize("change", [{"macthed": 1.0}, {"matched": -1.0}])
def test_weights_that_dont_match_the_features_are_an_error(change):
    named = json.loads(WEIGHTS_FILE.read_text())
    named["paste"] |= change
    with pytest.raises(WhyerrError, match=next(iter(change))):
        Weights.from_names(named)


def test_every_feature_says_what_it_means():
    assert [f.name for model in MODELS.values() for f in model.features if not f.meaning] == []


def test_a_template_is_filled_by_what_its_placeholders_are_called():
    text = fill("ValueError: port %d of {path} failed: %w", Random(0), inner="it broke")
    port, path, inner = text.removeprefix("ValueError: port ").replace(" of ", "|").replace(" failed: ", "|").split("|")  # fmt: skip
    assert port.isdigit() and path.startswith("/") and inner == "it broke"


def test_a_reworded_paste_differs_from_its_record_and_keeps_its_label():
    messages = {r.id: f"{r.error_message.removesuffix('{count}')}was lost" for r in RECORDS}
    longer = [r.model_copy(update={"error_message": messages[r.id]}) for r in RECORDS]
    made = [query for query in Corpus(longer).rewordings(40) if query.gold]
    reworded = [q for q in made if not any(messages[id_] in q.text for id_ in q.gold)]
    assert len(reworded) > len(made) / 2 > 5


def test_the_everyday_labels_name_entries_that_exist():
    entries = [entry.record for entry in read_handbook()]
    for name in ("fitted", "held-out"):
        assert sum(bool(q.gold) for q in read_everyday(name, entries) if q.track == "paste") > 140
