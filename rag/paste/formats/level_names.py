"""`ERROR`, `WARN:`, logrus' `ERRO[0001]`, and Python's `ERROR:logger:`."""

from rag.paste.dialects import Format
from rag.paste.levels import LEVEL_PREFIX

FORMAT = Format(prefix=LEVEL_PREFIX, general=True)
