"""A question, and the one answer that every front end renders."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from index.provenance import SourceName
from index.record import Severity
from index.text.characters import WELL_FORMED
from rag.parse.model import Kind

MAX_QUESTION_CHARACTERS = 2**20
MAX_TURNS = 200
MAX_MATCHES = 25
MAX_CANDIDATES = 3
MAX_GUESS = 1000

Verdict = Literal["answered", "unsure", "no-match"]
Role = Literal["cause", "wrapper", "related"]
Intent = Literal["cause", "fix", "prevention", "place"]
MatchType = Literal["exact-code", "pattern", "frame", "fuzzy", "semantic"]
BlockPart = Literal["warning", "alternative", "remark", "aside", "log"]
Name = Annotated[str, Field(max_length=300), WELL_FORMED]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty. Describe the error, or paste it")
    return text


def _short_enough(turns: list["Turn"]) -> list["Turn"]:
    if sum(len(turn.content) for turn in turns) > 2 * MAX_QUESTION_CHARACTERS:
        raise ValueError("it is over the limit of 2 MB. Send only the latest turns")
    return turns


class _Json(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


def _if_known(description: str) -> Any:
    return Field(default=None, exclude_if=lambda value: value is None, description=description)


class Turn(_Json):
    role: Name = Field(description="Only the turns of `user` are read.")
    content: Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS), WELL_FORMED]
    about: Name | None = Field(
        default=None, description="As it was asked with. It holds until a turn brings a new error."
    )
    failure: int | None = Field(default=None, ge=1, description="Likewise.")


class Question(_Json):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"question": "stale cache after I changed the keyframes"},
                {"question": "RuntimeError: RPC error on worker-3: timed out", "limit": 3},
            ]
        }
    )

    question: Annotated[
        str,
        Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS),
        WELL_FORMED,
        AfterValidator(_not_blank),
    ] = Field(description="Plain words, or a paste of any length up to 1 MB.")
    limit: int = Field(default=5, ge=1, le=MAX_MATCHES)
    repo: Name | None = Field(
        default=None, description="Only this project's records, as owner/name."
    )
    error_class: Name | None = None
    severity: Severity = None
    tags: list[Name] | None = Field(
        default=None, max_length=20, description="All of them must be present."
    )
    history: (
        Annotated[list[Turn], Field(max_length=MAX_TURNS), AfterValidator(_short_enough)] | None
    ) = Field(
        default=None,
        description="Earlier turns, for follow-up questions.",
    )
    about: Name | None = Field(
        default=None, description="The id of the record that the question is about."
    )
    likely_message: Annotated[str, Field(max_length=MAX_GUESS), WELL_FORMED] | None = Field(
        default=None,
        description="For a question in plain words: your guess at the error's text, as "
        "`tool: message`. It only helps to find the record.",
    )
    failure: int | None = Field(
        default=None, ge=1, description="Explain this one of the paste's `failures`, from 1."
    )
    passing: Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS), WELL_FORMED] | None = Field(
        default=None, description="The log of a run that passed. What both have is set aside."
    )
    repeated: bool = Field(
        default=False, description="It was asked just before, so its gaps aren't counted again."
    )


class Match(_Json):
    id: str
    repo: str
    message: str
    url: str | None
    score: float = Field(description="The estimated probability that this is the right record.")
    match_type: MatchType
    role: Role
    values: dict[str, str] = Field(description="What the paste has in each placeholder's place.")
    why: str = Field(description="Why it matched, in a line.")
    code: str | None = None
    matched_text: str = Field(default="", description="The words of the paste that it matched.")
    other_places: int = Field(
        default=0, description="How many other files of the project raise it."
    )
    analyzed_at: str | None = None
    errlookup_url: str | None = None
    source: SourceName = Field(default="added", description="Whose words the record holds.")
    title: str | None = None
    owner: str | None = None
    ticket: str | None = Field(default=None, description="Its key, if the record is a ticket.")
    status: str | None = None
    deprecated: bool = False
    unconfirmed: bool = Field(
        default=False,
        exclude_if=lambda value: not value,
        description="It holds only agents' fixes that no person has confirmed.",
    )
    span: tuple[int, int] | None = Field(
        default=None, description="Where the matched text stands in the question, in code points."
    )


class Citation(_Json):
    n: int
    record_id: str
    field: str
    quote: str = Field(description="Stands letter for letter in the record's field.")
    url: str | None
    unconfirmed: bool = Field(
        default=False,
        exclude_if=lambda value: not value,
        description="It quotes an agent's fix that no person has confirmed.",
    )


class Caution(_Json):
    record_id: str
    field: str
    heading: str = Field(description='Show it with the text: "What not to do" turns its meaning.')
    text: str


class Block(_Json):
    """A piece of the answer. Its text is plain, but for `code spans` in backticks."""

    kind: Literal["heading", "text", "step", "bullet", "code", "link", "note"]
    text: str
    citation: int | None = None
    number: int | None = None  # Of a step. Code may stand between two steps of one list.
    url: str | None = None  # Of a link.
    language: str | None = None  # Of code.
    fix_id: str | None = None  # Of the team's fix that it is a part of.
    fix_at: str | None = None  # That fix's `at`, which tells one text of it from the next.
    unconfirmed: bool = False  # Of an agent's fix that no person has confirmed, or their heading.
    part: BlockPart | None = None  # What of a runbook it belongs to, or that it tells of the log.
    candidate: str | None = None  # The id of the record that it offers to open.
    restates_matches: bool = False  # For clients that draw the chain and the candidates.


class Failure(_Json):
    line: int = Field(description="Of the paste, from 1.")
    text: str
    count: int = Field(description="How often the log has it.")
    verdict: Verdict
    record_id: str | None = Field(description="Null unless it is answered.")
    kind: Kind = "error"
    lines: tuple[int, int] | None = _if_known("The first and the last line of its report.")
    step: str | None = _if_known("The step or task of the build that it failed.")
    command: str | None = _if_known("What that step ran.")
    test: str | None = _if_known("The name of the test that failed.")
    expected: str | None = _if_known("What that test expected,")
    got: str | None = _if_known("and what came.")
    place: str | None = _if_known("In the user's code, as `file:line`.")


class LogStep(_Json):
    name: str = Field(description="Or its command. Empty if the log names neither.")
    lines: tuple[int, int]
    failed: bool


class Answer(_Json):
    verdict: Verdict
    answer: str = Field(description="Markdown, with [n] after each statement from a record.")
    warnings: list[Caution] = Field(
        default=[], description="What must be read before any step. `answer` has them too."
    )
    matches: list[Match]
    citations: list[Citation]
    dataset_version: str | None
    blocks: list[Block] = Field(description="The same answer, for clients that show no Markdown.")
    intent: Intent = Field(description="What the answer leads with.")
    failures: list[Failure] = Field(
        default=[], description="Each unrelated failure of a paste, in the log's order."
    )
    failure: int | None = Field(
        default=None, description="Which of `failures` is explained, from 1."
    )
    unlisted: int = Field(default=0, description="How many more failures a build has, at least.")
    log_steps: list[LogStep] = Field(default=[], description="The steps of a CI job's log.")
    candidates: list[str] = Field(
        default=[],
        description="The ids that an unsure answer lists. Send one as `about` to open it.",
    )
    chosen: bool = Field(default=False, description="The user chose the first match.")
    is_follow_up: bool = Field(
        default=False, description="The question brought no error of its own."
    )
    suggestions: list[str] = Field(
        default=[], description="Follow-ups that the record has a reply to."
    )
