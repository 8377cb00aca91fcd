"""Group a paste's lines into messages, and give each its frames and its place in a chain."""

import re
from collections import Counter
from collections.abc import Iterable

from rag.parse.dialects import Format, Language
from rag.parse.dialects import frame as make_frame
from rag.parse.formats import FORMATS
from rag.parse.languages import LANGUAGES
from rag.parse.model import Frame, Line, Message, Salience, timestamp_in

_MAX_MESSAGE = 1500
_MAX_FRAMES = 60
_CLASS = r"(?:[A-Za-z_][\w$]{0,60}\.){0,12}"
_NAMED_LIKE_AN_ERROR = re.compile(
    rf"(?<![\w.$/\\-])(?P<class>{_CLASS}(?:[A-Z_][\w$]{{0,80}})?"
    r"(?:Error|Exception|ExceptionGroup|Warning|Timeout|Interrupt|Throwable))"
    r"(?:\(\w{1,80}\))?(?: ?\[(?P<code>[\w ]{1,80})\])?(?: ?:(?: +|$)|$|\((?=['\"]))"
)
# At the end of a traceback, or with its module, any name is a class: django's NoReverseMatch.
_ANY_CLASS = re.compile(rf"(?P<class>{_CLASS}[A-Za-z_]\w{{1,80}})(?P<code>)(?: ?:(?: +|$)|$)")
_WITH_ITS_MODULE = re.compile(r"^[a-z_][\w$.]*\.(?:[A-Z]\w*|\w*(?:error|out))$")
_CAMEL_CASE = re.compile(r"(?:^|\.)(?:[A-Z][a-z0-9]+){2,}$|\.[A-Z]\w*$")
# Alone, such a name is mostly a field's, as clang's `InstalledDir:` is.
_NAMES_A_FAILURE = re.compile(
    r"Not[A-Z]|No[A-Z]|In(?:valid|complete|compatible|sufficient)|Un(?!it|iq|iv|ix|der)[a-z]{4}"
    r"|Bad|Missing|Illegal|Improper|Denied|Refused|Fail|Forbidden|Exceeded|Expired|Exists|Violat"
    r"|Conflict|Mismatch|TooM|TooL|OutOf|Overflow|Abort|Exit$|Stop|Fault|BackOff|^Err|Cannot|Timed"
)
_NAMES_A_TEST = re.compile(r"(?:Tests?|TestCase|Spec|Suite|IT)$")
_PASSED = re.compile(
    r"[✓✔√] |ok +\d|(?:--- )?PASS\b|.* (?:PASSED|\.\.\. ok| OK)(?: +[\[(].{1,9})?$"
)
_LABEL = re.compile(
    r"(?:[\w.-]{1,30}: )?"  # The program's name.
    r"(?:error|fatal error|fatal|panic|(?P<warning>warning|warn))(?: ?\[(?P<code>\w{1,40})\])?: +",
    re.IGNORECASE,
)
_DIALECTS: list[Format | Language] = [*FORMATS, *LANGUAGES]
_LABELS = [*(re.compile(x.failure_label, re.I) for x in _DIALECTS if x.failure_label), _LABEL]
# Lines of a trace that are neither frames nor messages.
_NOISE = re.compile(
    r"""[^\w]*$ | [-+=_─╭╰]{3}
    | at\ \S{1,300}(?:\ ?\(.{0,400}\))?$  # a frame of a language that has no reader
    | \d{0,6}\ {0,9}\|                    # a compiler's source excerpt
    """
    + "".join(f"|{x.noise}\n" for x in _DIALECTS if x.noise),
    re.VERBOSE,
)
_CAUSED_BY = re.compile(
    r"(?:#+ |info: )?(?:Caused by|Cause|\[?cause\]?|Suppressed): *"
    + "".join(f"|{language.cause}" for language in LANGUAGES if language.cause),
    re.IGNORECASE,
)
_SUMMARY = re.compile("|".join(x.summary for x in _DIALECTS if x.summary))
_PREAMBLE = re.compile("|".join(x.preamble for x in LANGUAGES if x.preamble))
_FAILURE_LINES = [language for language in LANGUAGES if language.failure_line]
_FRAME_STARTS = ("at ", "File ", "Cell ", "Input ", "<")
_PYTHON_CHAIN = ("During handling of the above", "The above exception was the direct")
_TRACEBACK = re.compile(r"Traceback(?: \((?:most recent call|innermost) last\)|:$)")
_SOURCE_MARK = re.compile(r"(?:(?P<here>-{1,6}>|❱|>) *\d{0,6}|\d{1,6})(?: +|$)(?:│ +)*")
# For text in lower case, which is three times as fast as ignoring case.
_WORDED_LIKE_A_FAILURE = re.compile(
    r"error|exception|fail|cannot|can't|could ?n.t|unable|invalid|denied|refused|not |missing"
    r"|unknown|unexpected|unsupported|timed? ?out(?!-\d)|no such|exceed|must |out of|killed"
)


class MessageReader:
    """A state machine that sees each line once."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self.messages: list[Message] = []
        self.languages: Counter[str] = Counter()
        self._open: Message | None = None  # The message that the next plain line continues.
        self._open_line = Line("", 0)
        self._frames: list[Frame] = []  # Python's, waiting for their message.
        self._frame_indent = 0
        self._in_traceback = False
        self._link = 0  # The next message is the last one's cause (1), or its effect (-1).
        self._in_cause_list = False
        self._last_failure: Message | None = None
        self._pytest_source = ""
        for line in lines:
            self._read(line)
        if self._frames:
            self._place_last_frames()

    def _place_last_frames(self) -> None:
        """Attach frames that no message follows: it stands above them, or was cut off."""
        above = self.messages[-1] if self.messages else None
        if above and above.error_class and not above.frames and not self._link:
            above.frames = self._innermost_frames()
        else:
            self._start(Line("", 0), "", Salience.SUSPICIOUS)
            self.messages[-1].text = self.messages[-1].frames[0].source

    def _innermost_frames(self) -> list[Frame]:
        """Return the waiting frames innermost first, the reverse of how Python prints them."""
        return self._frames[: -_MAX_FRAMES - 1 : -1]

    def _read(self, line: Line) -> None:
        text = line.text
        if line.starts_section:  # Nothing before it has to do with what follows.
            if self._frames:
                self._place_last_frames()
            self._open, self._link, self._last_failure = None, 0, None
            self._frames, self._in_traceback = [], False
        if not text:
            return
        if traceback := _TRACEBACK.search(text):
            self._traceback(line, text[: traceback.start()].strip(" +-─╭\"'"))
        elif text.startswith(_PYTHON_CHAIN):
            self._open, self._link = None, -1
        elif self._frame(line) or self._failure_line(line):
            self._open = None
        elif text.startswith("+-") and "--- " in text:  # A member of an exception group.
            self._open, self._link = None, 1
        elif text.startswith(">   "):
            self._pytest_source = text[1:].strip()
        elif self._in_traceback and self._source(line):
            pass
        elif cause := _CAUSED_BY.match(text):
            self._open, self._link = None, 1
            self._in_cause_list = cause.end() == len(text)
            if not self._in_cause_list:
                self._message(line, text[cause.end() :])
        elif self._in_cause_list and (numbered := re.match(r"\d{1,2}: (?!\S*::)", text)):
            self._open, self._link = None, 1
            self._message(line, text[numbered.end() :])
        elif not _NOISE.match(text):
            self._message(line, text)

    def _traceback(self, line: Line, lead: str) -> None:
        # A worker's traceback, quoted inside the message of the error that re-raised it.
        outer = self._open if self._open and self._open.salience == Salience.EXCEPTION else None
        if " " in lead and lead != "Exception Group":
            self._message(line, lead)
            if self._open and (self._open.error_class or lead.endswith(":")):
                outer = self._last_failure = self._open
        if outer and not self._link and (lead or line.indent or outer.text.endswith(":")):
            self._link = 1
        self._open, self._frames, self._in_traceback = None, [], True
        self._frame_indent = line.indent

    def _frame(self, line: Line) -> bool:
        if "." not in line.text and not line.text.startswith(_FRAME_STARTS):
            return False  # Most lines name no file, and are spared each language's patterns.
        for language in LANGUAGES:
            frame = language.read_frame(line.text)
            if frame is None:
                continue
            self.languages[language.name] += 1
            last = self._last_failure or (self.messages[-1] if self.messages else None)
            name = last.error_class.rpartition(".")[2] if last and self._open is last else ""
            if last and name and line.text.endswith(f": {name}"):  # pytest puts the place last.
                frame.source = self._pytest_source
                last.frames.insert(0, frame)
            elif language.frames_first:
                self._frames.append(frame)
                self._in_traceback, self._frame_indent = True, line.indent
            elif last and len(last.frames) < _MAX_FRAMES:
                last.frames.append(frame)
                if language.frames_mean_exception:
                    last.salience = Salience.EXCEPTION
            return True
        return False

    def _failure_line(self, line: Line) -> bool:
        for language in _FAILURE_LINES if "." in line.text else []:
            if language.failure_line and (found := language.failure_line.match(line.text)):
                self.languages[language.name] += 1
                self._link = -1 if found.groupdict().get("wraps") else 0
                name = re.sub(r"::|\\", ".", found["class"] or "")
                self._start(line, found["text"] or "", Salience.EXCEPTION, name)
                self.messages[-1].frames.append(make_frame(found["path"], found["line"]))
                return True
        return False

    def _source(self, line: Line) -> bool:
        """Consume the line and return True if it is source code that a traceback quotes."""
        text = line.text
        mark = _SOURCE_MARK.match(text)
        if line.prefix.strip() == "E" or (not mark and self._header(text, at_start=True)):
            return False
        frame = self._frames[-1] if self._frames else None
        if mark:
            if frame and mark["here"]:
                frame.source = text[mark.end() :]
            return True
        if frame and (line.indent > self._frame_indent or (not frame.source and "(" in text)):
            if len(frame.source) < _MAX_MESSAGE and not _NOISE.fullmatch(text):
                frame.source = f"{frame.source} {text}".lstrip()
            return True
        return False

    def _header(self, text: str, *, at_start: bool = False) -> re.Match[str] | None:
        """Return the match of the exception's class in this line, if it has one."""
        found = _ANY_CLASS.match(text)
        if found and (self._is_a_class(found) or _NAMED_LIKE_AN_ERROR.match(text)):
            return found
        if found and self._frames and found["class"][0].isupper() and found.end() < len(text):
            return found
        if "Err" not in text and "Exc" not in text and "Warn" not in text:
            return None
        if at_start:
            found = _NAMED_LIKE_AN_ERROR.match(text)
            return found if found and not found[0].endswith("(") else None
        return _NAMED_LIKE_AN_ERROR.search(text, 0, 300)

    def _is_a_class(self, found: re.Match[str]) -> bool:
        name = found["class"]
        if _NAMES_A_TEST.search(name):
            return False
        if _WITH_ITS_MODULE.match(name):
            return True
        if not _CAMEL_CASE.search(name):
            return False
        if self._frames or self._link or _NAMES_A_FAILURE.search(name):
            return True
        return bool(_WORDED_LIKE_A_FAILURE.search(found.string[found.end() :].lower()))

    def _message(self, line: Line, text: str) -> None:
        if _PASSED.match(text):  # Its name may well be that of an error.
            self._start(line, text, Salience.INFO)
            return
        if preamble := _PREAMBLE.match(text):
            text = text[preamble.end() :]
        header = self._header(text)
        label = None
        for pattern in _LABELS:
            if label := pattern.match(text):
                break
        if header and (header.start() == 0 or not (label or self._continues(line))):
            name, lead = header["class"], text[: header.start()]
            if name in ("Error", "Warning"):
                name = ""
            salience = Salience.EXCEPTION if name or self._frames else Salience.ERROR
            if header["class"].endswith("Warning") and "Rejection" not in name and not self._frames:
                salience = Salience.WARNING
            code = None if header["code"] == "Error" else header["code"]  # Node's base class.
            body = " ".join(filter(None, [code, text[header.end() :]]))
            inner = _NAMED_LIKE_AN_ERROR.match(body)
            if inner and "Rejection" in name:  # Node's label for the error that follows.
                name, body = inner["class"], body[inner.end() :]
            # Words before the class may be a wrapper's message, so they stay.
            self._start(line, text if lead.count(" ") > 1 else body, salience, name)
            if lead.count(" ") <= 1:
                self.messages[-1].prefix += lead + f"{header['class']}: " * (not name)
        elif label:
            said = label.groupdict()
            body = " ".join(filter(None, [said.get("code"), text[label.end() :]]))
            self._start(line, body, Salience.WARNING if said.get("warning") else Salience.ERROR)
            self.messages[-1].prefix += label[0]
            if said.get("path"):
                self.messages[-1].frames.append(Frame(said["path"]))
        elif self._link == 1 and not self._in_traceback:
            self._start(line, text, Salience.ERROR)
        elif self._open and self._continues(line):
            # Indented lines are mostly a long value, which must not crowd out the words after it.
            indented = line.indent > self._open_line.indent
            if line.number == self._open_line.number:  # The end of an overlong line, or a field.
                self._open.text = _shortened(f"{self._open.text}\n{text}".lstrip())
            elif len(self._open.text) < (_MAX_MESSAGE // 3 if indented else _MAX_MESSAGE):
                self._open.text = f"{self._open.text}\n{text}".lstrip()
            self._open.last_line = line.number
            self._open.summary_end = _summary_end(self._open.text)
        elif line.level is not None:
            self._start(line, text, line.level)
        else:
            worded = _WORDED_LIKE_A_FAILURE.search(text.lower())
            self._start(line, text, Salience.SUSPICIOUS if worded else Salience.PLAIN)

    def _continues(self, line: Line) -> bool:
        if self._open is None or self._open.salience < Salience.SUSPICIOUS:
            return False
        if self._open.is_summary or _SUMMARY.match(line.text):
            return False  # What a summary sums up may follow it.
        if not self._open.text or self._open.text.endswith(":"):
            return line.level in (None, self._open_line.level)
        if line.number == self._open_line.number:  # Another field of one structured log line.
            return self._open.salience == Salience.EXCEPTION
        # Some loggers repeat their prefix on each line of an exception; else a level starts anew.
        repeated = line.level == self._open_line.level and self._open.salience == Salience.EXCEPTION
        repeated = repeated and timestamp_in(line.prefix) == self._open.timestamp
        labelled = self._open.salience > Salience.SUSPICIOUS or not line.prefixed
        room = 200 if self._open.salience == Salience.EXCEPTION else 8
        return (line.level is None or repeated) and labelled and self._open.text.count("\n") < room

    def _start(self, line: Line, text: str, salience: Salience, error_class: str = "") -> None:
        message = Message(_shortened(text), line.number, salience, error_class)
        message.chain, message.prefix = len(self.messages), line.prefix
        message.last_line = line.number
        message.summary_end = _summary_end(message.text)
        # Another process's chatter may land in the middle of a traceback, and doesn't end it.
        if salience >= Salience.ERROR or not text:
            message.frames = self._innermost_frames()
            previous = self._last_failure or (self.messages[-1] if self.messages else None)
            if self._link and previous:
                # A quoted traceback may hold a chain of its own, all of it inside the outer error.
                step = 100 if self._link == 1 and self._in_traceback else self._link
                message.chain, message.depth = previous.chain, previous.depth + step
                message.salience = previous.salience = max(salience, previous.salience)
            self._in_cause_list &= self._link == 1
            self._frames, self._in_traceback, self._link = [], False, 0
            self._last_failure = message
        self.messages.append(message)
        self._open, self._open_line = message, line


def _summary_end(text: str) -> int:
    return found.end() if (found := _SUMMARY.match(text)) else 0


def _shortened(text: str) -> str:
    """Cut a long message's middle, which is mostly a value, as its template goes on after that."""
    return text if len(text) <= _MAX_MESSAGE else f"{text[: _MAX_MESSAGE - 200]} … {text[-200:]}"
