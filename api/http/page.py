"""The web page and the API docs, and the two routes that only the page needs."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.responses import FileResponse
from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.token import Token
from pygments.util import ClassNotFound
from starlette.staticfiles import StaticFiles

from api.http.routes import record_or_404
from api.service import Service
from index.record import Record
from index.text.template import parse_template
from rag.answer.markdown import one_line
from rag.answer.sections import raising_line

WEB = Path(__file__).parents[1] / "web"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_CODE_FIELDS = ("sourceCode", "exampleFix", "validationCode", "typeGuard", "tryCatchPattern")
_COLOURED_UP_TO = 8000  # Lexers are regular expressions, and a record is anyone's text.
_COLOURS = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Exception: "name",
}


def add_page(app: FastAPI, service: Service) -> None:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    @router.get("/errors/{id:path}")
    def page() -> FileResponse:
        return _html("index.html", _POLICY)

    @router.get("/docs")
    def docs() -> FileResponse:  # Swagger UI sets styles from its script.
        return _html("docs.html", _POLICY.replace("style-src", "style-src 'unsafe-inline'"))

    @router.get("/api/page/examples")
    def examples() -> list[str]:
        return [text for record in service.catalog.sample(4) if (text := _example(record))]

    @router.get("/api/page/records/{id:path}")
    def record_view(id: str) -> dict[str, Any]:
        record = record_or_404(service, id)
        fields = record.as_given()
        return {
            "record": fields,
            "sourceUrl": record.source_url,
            "errlookupUrl": record.errlookup_url,
            "source": record.source,
            "title": record.title,
            "owner": record.owner,
            "url": record.url,
            "reproducedWith": record.reproduced_with,
            "otherMessages": record.other_messages,
            "aiAssisted": record.is_errlookups,
            "raisingLine": raising_line(record),
            "tokens": {
                f: _tokens(fields[f], record.file_path) for f in _CODE_FIELDS if fields.get(f)
            },
        }

    app.include_router(router)
    app.mount("/static", StaticFiles(directory=WEB))
    app.mount("/docs/static", StaticFiles(directory=str(files("fastapi_offline") / "static")))


def _html(name: str, policy: str) -> FileResponse:
    headers = {
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
    }
    return FileResponse(WEB / name, headers=headers)


def _example(record: Record) -> str:
    template = parse_template(record.error_message)
    if len(template.words) < 3:
        situation = re.split(r"[;.] ", record.common_situations or "")[0]
        return one_line(situation, 140)
    literals = [slot.before for slot in template.slots]
    text = "…".join([*literals, template.slots[-1].after]) if literals else template.text
    return one_line(f"{record.error_class}: {text}" if record.error_class else text, 140)


def _tokens(code: str, path: str | None) -> list[tuple[str, str]]:
    """The code in pieces, each with its colour. Joined, they are the code again."""
    try:
        lexer = get_lexer_for_filename(path or "") if len(code) <= _COLOURED_UP_TO else TextLexer()
    except ClassNotFound:
        lexer = TextLexer()
    tokens = [
        (next((colour for family, colour in _COLOURS.items() if family in kind.split()), ""), text)
        for _, kind, text in lexer.get_tokens_unprocessed(code)
    ]
    return tokens if "".join(text for _, text in tokens) == code else [("", code)]
