"""Which words count as one: those with the same Snowball stem."""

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
    """Of the words that are worth searching for."""
    return ANALYZER.analyze(text)


def stem_each(words: Sequence[str]) -> list[str]:
    """A stem for each of these words, which are in lower case."""
    return _WORD_BY_WORD.analyze(" ".join(words))
