"""Making text safe to store, show or send."""

from index.text.characters import WELL_FORMED, printable, well_formed, well_formed_json
