"""`ERROR`, `WARN:`, logrus' `ERRO[0001]`, and Python's `ERROR:logger:`."""

from rag.parse.dialects import Format
from rag.parse.levels import NAMES

FORMAT = Format(
    prefix=rf"(?P<level>{NAMES})" r"(?:\[[\d.]{1,9}\]|!|:[\w.]{1,80}:(?=\S)|:|(?=\s|$))",
    general=True,
)
