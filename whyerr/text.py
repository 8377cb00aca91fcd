"""Making text safe to store, show or send."""

from index.text.characters import MENDED, printable, well_formed, well_formed_json
