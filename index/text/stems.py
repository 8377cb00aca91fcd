"""Snowball stemming, shared by the keyword index and its queries."""

from collections.abc import Sequence

import tantivy

from index.text.words import STOP_WORDS


def _analyzer(tokenizer: tantivy.Tokenizer, *filters: tantivy.Filter) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tokenizer)
    for step in (*filters, tantivy.Filter.stemmer("english")):
        builder = builder.filter(step)
    return builder.build()


ANALYZER = _analyzer(
    tantivy.Tokenizer.simple(),
    tantivy.Filter.remove_long(60),
    tantivy.Filter.lowercase(),
    tantivy.Filter.custom_stopword(sorted(STOP_WORDS)),
)
_WORD_BY_WORD = _analyzer(tantivy.Tokenizer.whitespace())


def stems(text: str) -> list[str]:
    """Return the stems of the text's words, without stop words."""
    return ANALYZER.analyze(text)


def stem_each(words: Sequence[str]) -> list[str]:
    """Return one stem for each word. The words must be in lower case."""
    return _WORD_BY_WORD.analyze(" ".join(words))
