"""Find the messages in a code block: in a program's output, or in an example's comments."""

import re
from collections.abc import Iterator

from whyerr.ingest.formats.documents.blocks import Block, one_line
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_coded,
    is_error_line,
    is_input,
    says_error,
)

_MAX_LINE = 2000
_OUTPUT_LANGUAGES = set(
    "text txt plain plaintext none log logs output console terminal shell-session shellsession sh "
    "bash zsh shell powershell ps cmd bat pytb traceback error stderr irb".split()
) | {""}
_SHELLS = {"sh", "bash", "zsh", "shell", "powershell", "ps", "cmd", "bat"}
_PROMPT = re.compile(
    r"(?:\([\w.-]+\) )?(?:\[?[\w.-]+@[\w.-]+[^$#%]{0,80}|(?:ba)?sh-[\d.]+|~\S*|/ )?[$#%❯➜] "
    r"|>>> |\.\.\. |>(?! ?[A-Z]\w*:)|(?:PS )?[A-Z]:\\[^>]*>|\w+(?:=[#>]|>) "
)
_FRAME = re.compile(
    r"at \S+ ?\(.*\)$|at \S+:\d+|File \".*\", line \d|Traceback \(most|During handling of|--> "
    r"|The above exception|goroutine \d|from \S+:\d+:in |\.\.\. \d+ more|\d* *\|( |$)|[\^~= -]{3,}$"
)
_STAMP = (
    r"\d{4}[-/]\d\d[-/]\d\d[T ]+\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?"
    r"|(?:[A-Z][a-z]{2} ){1,2} ?\d\d? \d\d:\d\d:\d\d(?:\.\d+)?(?: \d{4}| \S+ \S+:)?"
    r"|\d\d:\d\d:\d\d(?:[.,]\d+)?"
)
_TIME = re.compile(
    rf"(?:(?:[\w-]+: ){{0,2}}(?=\d{{4}})(?:{_STAMP})|\[?(?:{_STAMP})\]?|\[ *\d+\.\d+\]"
    r"|[IWEF]\d{4} [\d:. ]*\S+:\d+\]|(?:ERRO|FATA|WARN)\[\d+\])(?: *[:|-] | *)"
)
# What a logger puts between the time and the message.
_AFTER_TIME = re.compile(
    r"(?:(?:\[[^\]]{1,60}\]|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|CRITICAL)(?= )|[A-Z] \| [\w-]+:"
    r"|[\da-f]{8,16}|-?\d+(?:#\d+:)?|-+|\*\d+|[\w.$]+ +[-:](?= )) +)*"
)
_PREFIX = re.compile(
    r"\^C|[\w./\\-]+\.\w{1,4}(?::\d+){1,2}: +|(?:Message|Reason): {2,}"
    r"|[✖✗×❌⨯⚠️ ]+"
)
_INFO_LOG = re.compile(r"\b(?:INFO|DEBUG|TRACE)\b|level=(?:info|debug)|^I\d{4} | [ID] \| ")
_STRUCTURED = re.compile(r"^(?:[{\"]|\w+=|[IWEF]\d{4} |\d{4})|\blevel=\w")
_FIELD = re.compile(r"\"?\b(msg|message|err|error)\"?(?:=|: ?)\"((?:[^\"\\]|\\.){4,})\"")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//+|--)\s(.*)")
_ERROR_COMMENT = re.compile(r"(?i:error(?:\[\w+\])?|E|warning)[:!] +(\S.*)|[\^~ -]*\^ (\S.*)")
_UNFINISHED = re.compile(
    r"(?:[,\\]|\b(?:the|an?|of|to|in|on|for|with|and|or|is|are|be|not|by|that|from|as|at|was))$"
)
# These accompany so many failures that they would claim pastes about any of them.
_GENERIC = re.compile(
    r"(?:\W*(?:error?|fatal|warning|npm err!?|npm error)\W+)?(?:"
    r"(?:command|process|build|compilation|task|job|tests?|installation|operation|request)? ?"
    r"(?:fail\w+|error|aborted|terminated)(?: with an exception| in \S+)?"
    r"|(?:command |process )?(?:failed |exited |completed |finished )?(?:with )?(?:non.zero )?"
    r"exit(?:ed)? (?:code|status)\W+\d+.{0,30}|aborting due to .*|could not compile .*"
    r"|make(?:\[\d+\])?: \*\*\* .*Error \d+|failed to push some refs .*|a complete log of .*"
    r"|for more information.*|see .* for (?:more )?details.*|\(?background on this error.*"
    r"|(?:found )?\d+ (?:errors?|warnings?).{0,40}|an error (?:has )?occurred|(?:code|errno) \S+"
    r"|subprocess-exited-with-error|(?:hint|help|note): .*|(?:please|try) .*)\W*",
    re.I,
)


def block_messages(block: Block, announced: bool) -> list[str]:
    """Return the block's messages. It is `announced` if the prose says that it shows an error."""
    lines = [line[:_MAX_LINE].rstrip() for line in block.text.expandtabs(4).split("\n")]
    # Wikis mark every block as Java unless told otherwise, so output can have any language.
    is_output = block.language in _OUTPUT_LANGUAGES
    if not is_output and announced:
        is_output = not any(is_input(line.strip()) for line in lines)
    printed = [text for line in _unwrapped(lines) if (text := _message(line))]
    found = [text for text in printed if is_error_line(text) and count_words(text) > 1]
    if is_output or block.language == "json":
        failed = (text for text in printed if says_error(text) or is_coded(text))
        found += [text for text in failed if _is_sentence(text, 3)]
    found += _comment_messages(lines)
    if is_output and announced and not found:
        found = [text for text in printed if _is_sentence(text, 4) and _is_mostly_words(text)]
        # "Copying files" and the like only report progress.
        found = [text for text in found if not re.match(r"[A-Z][a-z]+ing ", text)][:3] or found[-1:]
    # Healthy output has warnings too.
    found = [text for text in found if announced or not text.startswith("WARN")]
    return [text for text in found if not is_generic(text)]


def output_lines(block: Block) -> list[str]:
    """Return the lines of a short block that holds sentences, and no command or source."""
    lines = [line.strip() for line in block.text.split("\n", 5) if line.strip()]
    if len(lines) > 4 or block.language not in _OUTPUT_LANGUAGES - _SHELLS:
        return []
    if any(is_input(line) or _PROMPT.match(line) or not line[0].isascii() for line in lines):
        return []
    texts = (_message(line) for line in _unwrapped(lines))
    return [text for text in texts if count_words(text) > 3 and not is_generic(text)]


def is_generic(message: str) -> bool:
    return bool(_GENERIC.fullmatch(message[:300]))


def without_time(line: str) -> str:
    line = line[:_MAX_LINE]
    while time := _TIME.match(line):
        logger = _AFTER_TIME.match(line, time.end())
        line = line[(logger or time).end() :]
    return line


def _is_sentence(text: str, words: int) -> bool:
    has_lower_case = re.search(r"(?<![\w./-])[a-z]{2}|^\D+$", text)
    return count_words(text) >= words and bool(has_lower_case) and not is_input(text)


def _is_mostly_words(text: str) -> bool:
    return 3 * len(re.findall(r"\b[a-z]{2,}\b(?![-./=:]\w)", text)) >= 2 * len(text.split())


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """Yield the lines of output with wrapped ones joined, and without input and stack frames."""
    whole: list[str] = []
    last, typed, until = "", False, ""
    for line in lines:
        text = line.strip()
        after_frame = last.lstrip().startswith('File "') and _indent(line) > _indent(last)
        typed = bool(until) or (typed and last.endswith("\\")) or bool(_PROMPT.match(text))
        if until:
            until = "" if text == until else until
        elif heredoc := re.search(r"<<-? ?['\"]?([A-Z]+)['\"]?(?: |$)", text):
            until = heredoc[1]
        skipped = not text or typed or after_frame or _FRAME.match(text)
        if whole and (skipped or not _continues(last, line, whole[0])):
            yield " ".join(whole)[:_MAX_LINE]
            whole = []
        if not skipped:
            whole.append(text.removesuffix("\\").rstrip())
        last = line
    if whole:
        yield " ".join(whole)[:_MAX_LINE]


def _is_unfinished(line: str) -> bool:
    return bool(_UNFINISHED.search(line[-10:]))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _continues(last: str, line: str, first: str) -> bool:
    text = line.strip()
    if _TIME.match(text) or _PREFIX.match(text) or (is_input(first) and not last.endswith("\\")):
        return False
    if last.endswith(":") and says_error(first):
        return _indent(line) > _indent(last) or not is_error_line(text)
    if is_error_line(text):
        return False
    if _is_unfinished(last):
        return True
    looks_wrapped = 50 <= len(last) <= 120 and "  " not in last.strip().replace(".  ", "")
    if is_error_line(first) and looks_wrapped and not last.endswith("."):
        return not re.match(r"[\w.-]+: |[A-Z][a-z]+ |\[", text)
    return looks_wrapped and bool(re.match(r"[a-z]+[ ,.]", text)) and not last.endswith(".")


def _message(line: str) -> str:
    """Return the line without a logger's prefix, or "" if it is only an INFO or DEBUG line."""
    if _INFO_LOG.search(line[:80]) and not says_error(line):
        return ""
    fields = _FIELD.findall(line) if _STRUCTURED.search(line) else []
    if fields:
        return ": ".join(text.replace('\\"', '"') for _, text in fields)
    line = without_time(line)
    if prefix := _PREFIX.match(line):
        line = line[prefix.end() :]
    columns = re.split(r"(?<![.:]) {2,}", line)
    return one_line(columns[-1] if len(columns) > 2 else line).rstrip("❌ ")


def _comment_messages(lines: list[str]) -> Iterator[str]:
    """Yield the messages of comments such as `# Error: …`, which may take several lines."""
    whole: list[str] = []
    for line in [*lines, ""]:
        comment = _COMMENT.search(line)
        text = comment[1].strip() if comment else ""
        error = _ERROR_COMMENT.match(text)
        stands_alone = comment and not line[: comment.start()].strip() and count_words(text)
        is_indented = comment and comment[1].startswith("  ")
        if whole and stands_alone and not error and (is_indented or _is_unfinished(whole[-1])):
            whole.append(text)
            continue
        if whole and count_words(" ".join(whole)) > 2:
            yield one_line(" ".join(whole))
        whole = [error[1] or error[2]] if error else [text] if is_error_line(text) else []
