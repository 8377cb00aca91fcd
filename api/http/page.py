"""The web page and the API docs, and the routes that only the page needs."""

import math
import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query
from fastapi.responses import FileResponse, Response
from pygments.lexers import get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.token import Token
from pygments.util import ClassNotFound
from starlette.staticfiles import StaticFiles

from api.http.routes import record_or_404
from api.runtime.service import Service
from whyerr.access import why_no_key_writes
from whyerr.model import MAX_MATCHES, Answer, Intent, Record, SourceName, Verdict, is_stub
from whyerr.rendering import one_line, outline, parse_template, raising_line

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
_PER_PAGE = 50
# The handbook answers these.
EVERYDAY = (
    "Error: listen EADDRINUSE: address already in use 127.0.0.1:3000",
    "ModuleNotFoundError: No module named 'requests'",
    "fatal: not a git repository (or any of the parent directories): .git",
    "my pod keeps restarting with CrashLoopBackOff",
)


class _FreshFiles(StaticFiles):
    """Has browsers revalidate files, so that an upgrade never mixes cached modules with new."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_page(app: FastAPI, service: Service) -> None:
    router, library = APIRouter(include_in_schema=False), service.library

    @router.get("/")
    @router.get("/errors/{id:path}")
    def page() -> FileResponse:
        return _html("index.html", _POLICY)

    @router.get("/docs")
    def docs() -> FileResponse:  # Swagger UI sets styles from its script.
        return _html("docs.html", _POLICY.replace("style-src", "style-src 'unsafe-inline'"))

    @router.get("/api/page/setup")
    def setup() -> dict[str, Any]:
        why_not = why_no_key_writes(service.settings.write_key, read_only=library.read_only)
        return {"keepsGaps": service.settings.keep_gaps, "whyNoWrites": why_not}

    @router.get("/api/page/examples")
    def examples() -> list[str]:
        everyday = list(EVERYDAY) if library.reader.has_handbook else []
        if everyday and library.holds_only_seeds():
            return everyday
        records = [one for one in library.reader.lookup.sample(4) if one.source != "handbook"]
        return [*everyday[:2], *filter(None, map(_example, records)), *everyday[2:]][:4]

    @router.get("/api/page/records/{id:path}")
    def record_view(id: str) -> dict[str, Any]:
        record = record_or_404(service, id)
        return _record_view(record) | _outline(record, library.warning_records(record))

    @router.get("/api/page/answer")
    def shared_answer(
        id: Annotated[list[str], Query(max_length=MAX_MATCHES)],
        intent: Intent = "cause",
        verdict: Verdict = "answered",
        chosen: bool = False,
        warning: Annotated[list[str] | None, Query(max_length=MAX_MATCHES)] = None,
    ) -> Answer:
        if answer := library.explain(id, intent, verdict, chosen=chosen, warning=warning or ()):
            return answer
        raise HTTPException(404, "This link's record is no longer in the index. Ask again.")

    @router.get("/api/page/inventory")
    def inventory() -> list[dict[str, Any]]:
        return [holding._asdict() for holding in library.reader.inventory()]

    @router.get("/api/page/list")
    def listing(repo: str, source: SourceName, page: int = 1) -> dict[str, Any]:
        count = sum(held.count for held in library.reader.inventory() if held[:2] == (repo, source))
        pages = max(1, math.ceil(count / _PER_PAGE))
        page = min(max(page, 1), pages)
        records = library.reader.browse(repo, source, (page - 1) * _PER_PAGE, _PER_PAGE)
        return {"records": list(map(_row, records)), "count": count, "page": page, "pages": pages}

    app.include_router(router)
    app.mount("/static", _FreshFiles(directory=WEB))
    app.mount("/docs/static", StaticFiles(directory=str(files("fastapi_offline") / "static")))


def _html(name: str, policy: str) -> FileResponse:
    headers = {
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
    }
    return FileResponse(WEB / name, headers=headers)


def _record_view(record: Record) -> dict[str, Any]:
    prose = ("documentation", "triggerScenarios", "commonSituations")
    fields = {k: v for k, v in record.as_given().items() if not (k in prose and is_stub(v))}
    # The optional keys that the page shows in a place of their own, if their values are valid.
    placed = {
        "title": record.title,
        "owner": record.owner,
        "url": record.url,
        "reproducedWith": record.reproduced_with,
        "otherMessages": record.other_messages,
        "otherCodes": record.other_codes,
        "teamFixes": record.team_fixes,
    }
    outlined = record.runbook.model_dump(
        by_alias=True, exclude_defaults=True, exclude={"page_title"}
    )
    return {
        **placed,
        "record": fields,
        "ownKeys": {
            key: value
            for key, value in (record.model_extra or {}).items()
            if value not in (None, "", [])
            and not (placed.get(key) or key in outlined or key.startswith("whyerr"))
        },
        "source": record.source,
        "unconfirmed": record.is_unconfirmed,
        "sourceUrl": record.source_url,
        "errlookupUrl": record.errlookup_url,
        "aiAssisted": record.is_errlookups,
        "raisingLine": raising_line(record),
        "tokens": {f: _tokens(fields[f], record.file_path) for f in _CODE_FIELDS if fields.get(f)},
    }


def _outline(record: Record, warning: list[Record]) -> dict[str, Any]:
    """Return the record's runbook in the order and the words of an answer."""
    return {
        "deprecated": record.runbook.is_deprecated,
        "status": outline.status(record, unfixed=outline.is_unfixed_ticket(record)),
        "warnings": [part._asdict() for _, part in outline.distinct_warnings(warning, record)],
        "stepLists": [
            {"heading": heading, "steps": [step._asdict() for step in steps]}
            for heading, steps in outline.step_lists(record)
        ],
        "asides": [part._asdict() for part in outline.asides(record)],
    }


def _row(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "title": record.title,
        "message": one_line(record.error_message, 200),
        "place": None if record.source == "handbook" else record.file_path,
        "owner": record.owner,
        "deprecated": record.runbook.is_deprecated,
        "ticket": record.runbook.ticket,
    }


def _example(record: Record) -> str:
    template = parse_template(record.error_message)
    if len(template.words) < 3:
        situations = "" if is_stub(record.common_situations) else record.common_situations
        return one_line(re.split(r"[;.] ", situations or "")[0], 140)
    literals = [slot.before for slot in template.slots]
    text = "…".join([*literals, template.slots[-1].after]) if literals else template.text
    return one_line(f"{record.error_class}: {text}" if record.error_class else text, 140)


def _tokens(code: str, path: str | None) -> list[tuple[str, str]]:
    """Split code into (colour, text) pairs, whose texts join to the same code."""
    try:
        lexer = get_lexer_for_filename(path or "") if len(code) <= _COLOURED_UP_TO else TextLexer()
    except ClassNotFound:
        lexer = TextLexer()
    tokens = [
        (next((colour for family, colour in _COLOURS.items() if family in kind.split()), ""), text)
        for _, kind, text in lexer.get_tokens_unprocessed(code)
    ]
    return tokens if "".join(text for _, text in tokens) == code else [("", code)]
