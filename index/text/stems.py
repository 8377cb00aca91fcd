"""Which words count as one."""

import tantivy

from index.text.words import STOP_WORDS


def _analyzer() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (
        tantivy.Filter.remove_long(60),
        tantivy.Filter.lowercase(),
        tantivy.Filter.custom_stopword(sorted(STOP_WORDS)),
        tantivy.Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()


ANALYZER = _analyzer()


def stems(text: str) -> list[str]:
    """Snowball's stems of the words that are worth searching for."""
    return ANALYZER.analyze(text)


def prefix(word: str, letters: int = 6) -> str:
    """A cruder stem, which also joins a word to its start where a paste is cut off."""
    return word[:letters]
