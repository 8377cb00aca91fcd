"""Text analysis: characters, words, stems, templates and masking. It knows no records."""

# Raise this when a rule changes what is derived from a record: its entry, its templates, its
# searched text, or what is masked. An index then derives them again as it opens, and keeps the
# unchanged vectors.
RULES_VERSION = 8
