"""What front ends need to render an answer's blocks, or a whole record."""

from index.text.template import parse_template
from rag.answer import outline
from rag.answer.markdown import (
    WARNING_SIGN,
    code,
    one_line,
    safe_url,
    spans,
    step_number,
    to_markdown,
)
from rag.answer.sections import raising_line
from rag.answer.writing import write_record, write_warnings
