"""Log levels, by the names that loggers give them."""

import re

from rag.parse.model import Salience

LEVELS = {
    **dict.fromkeys(["TRACE", "DEBUG", "DEBU", "INFO", "NOTICE", "I"], Salience.INFO),
    **dict.fromkeys(["WARNING", "WARN", "W"], Salience.WARNING),
    **dict.fromkeys(
        ["ERROR", "ERRO", "ERR", "FATAL", "FATA", "CRITICAL", "SEVERE", "E", "F"], Salience.ERROR
    ),
}
NAMES = "|".join(name for name in LEVELS if len(name) > 1)
LEVEL_INSIDE = re.compile(rf"\b(?:{NAMES})\b", re.IGNORECASE)
