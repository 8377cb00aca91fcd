"""Read what a PDF's page draws: lines of styled text, in their boxes, and ruled tables."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from whyerr.ingest.formats.documents.blocks import image
from whyerr.ingest.formats.documents.office.paragraphs import (
    MARKER,
    MONOSPACE,
    Colour,
    Paragraph,
    Span,
    Style,
    callout_of,
    omitted,
)

UNNAMED = "(cid:"  # How a character starts that its font doesn't name.

_BOLD = re.compile(r"bold|black|heavy|demi|-medi\b|(?:cm|sf)bx", re.I)
_THIN = 4.6  # Points. A thicker shape is no rule.
_MAX_SHAPES = 2000  # More make a chart, and finding tables takes their number squared.

Shape = dict[str, Any]  # A character, a rectangle or a link, as pdfplumber gives it.
Row = list[list["Line"]]  # The pieces in each cell.


@dataclass(eq=False)
class Line:
    """Text on one baseline, an image, or a table's `rows` of cells. `y` grows downwards."""

    paragraph: Paragraph
    left: float
    right: float
    y: float
    edge: float = 0  # Where its box or cell ends, if it is in one.
    rows: list[Row] = field(default_factory=list)

    @property
    def page(self) -> int:
        return self.paragraph.line


def is_level(char: Shape) -> bool:
    along, up = char["matrix"][:2]
    return bool(abs(up) < 0.1 * along)


def read_page(page: Any) -> tuple[list[Line], str]:
    """Return the pieces of the page's lines in the order drawn, and its watermark."""
    shapes = [*page.rects, *page.lines, *page.curves][:_MAX_SHAPES]
    chars: list[Shape] = []
    slanted = ""
    for char in page.chars:
        char["y"] = char["bottom"] + char["y0"] - char["matrix"][5]  # Its baseline.
        if not is_level(char) or (char["size"] > 40 and min(_colour(char)) > 0.6):
            slanted += char["text"]
        elif char["size"] > 1:
            chars.append(char)
    styler = _Styler(chars, shapes, page.annots)
    lines = []
    for run in _runs(chars, shapes):
        if shown := [char for char in run if char["text"].strip()]:
            paragraph = Paragraph(styler.spans(run[run.index(shown[0]) :]), page.page_number)
            lines.append(Line(paragraph, shown[0]["x0"], shown[-1]["x1"], shown[0]["y"]))
    for dot in shapes:  # A browser draws its bullets.
        if 2 < dot["width"] < 7 and abs(dot["width"] - dot["height"]) < 0.5:
            beside = (one for one in lines if 0 < one.y - dot["top"] < one.paragraph.size)
            line = min(beside, key=lambda one: abs(one.left - dot["x1"]), default=None)
            if line and 2 < line.left - dot["x1"] < 20 and not line.paragraph.marker:
                line.paragraph.marker, line.left = "• ", dot["x0"]
    lines = _with_tables(page, lines, shapes)
    boxes = [one for one in shapes if 8 < one["height"] < 0.6 * page.height]
    for line in lines:
        _frame(line, boxes, page.width)
    for one in page.images:
        if min(one["width"], one["height"]) > 30:  # Not an icon.
            picture = omitted(image("", page.page_number))
            lines.append(Line(picture, one["x0"], one["x1"], one["bottom"]))
    tiled = re.match(r"(.{4,100}?)\1\1", slanted)
    return lines, tiled[1] if tiled else slanted


def _colour(shape: Shape) -> Colour:
    given = shape["non_stroking_color" if shape.get("fill", True) else "stroking_color"]
    parts = given if isinstance(given, (tuple, list)) else [given]
    if not all(isinstance(part, (int, float)) for part in parts):  # A pattern.
        return (0, 0, 0)
    if len(parts) == 4:
        return tuple((1 - part) * (1 - parts[3]) for part in parts[:3])
    return (*parts, *parts, *parts, 0, 0, 0)[:3]


class _Styler:
    """Tells a character's style from its font, and from what is drawn over it."""

    def __init__(self, chars: list[Shape], shapes: list[Shape], notes: list[Shape]) -> None:
        widths: dict[str, dict[str, float]] = defaultdict(dict)
        for char in chars:
            if char["text"].isascii() and char["text"].isalpha():
                widths[char["fontname"]][char["text"]] = round(char["width"] / char["size"], 2)
        self._fixed = {f for f, w in widths.items() if len(w) > 7 and len(set(w.values())) == 1}
        self._links = [note for note in notes if note["uri"]]
        rules = [one for one in shapes if one["height"] < 2.5 and one["width"] > 3]
        self._rules = [(one["x0"], one["x1"], (one["top"] + one["bottom"]) / 2) for one in rules]
        for note in notes:  # Struck out in a PDF viewer, with a quadrilateral for each line.
            if getattr(note["data"].get("Subtype"), "name", "") == "StrikeOut":
                points, height = note["data"].get("QuadPoints", []), note["top"] + note["y1"]
                for at in range(0, len(points), 8):
                    xs, ys = points[at : at + 8 : 2], points[at + 1 : at + 8 : 2]
                    self._rules.append((min(xs), max(xs), height - sum(ys) / 4))

    def spans(self, chars: list[Shape]) -> list[Span]:
        y, size = chars[0]["y"], max(char["size"] for char in chars)
        through = [(x0, x1) for x0, x1, at in self._rules if 0.12 * size < y - at < 0.55 * size]
        links = [one for one in self._links if one["top"] < y - size / 4 < one["bottom"]]
        styled: list[Span] = []
        for before, char in zip([chars[0], *chars], chars, strict=False):
            middle, font = (char["x0"] + char["x1"]) / 2, str(char["fontname"])
            style = Style(
                size=round(char["size"] * 2) / 2,
                bold=bool(_BOLD.search(font)),
                code=font in self._fixed or bool(MONOSPACE.search(font)),
                struck=any(x0 < middle < x1 for x0, x1 in through),
                colour=_colour(char),
                url=next((one["uri"] for one in links if one["x0"] < middle < one["x1"]), ""),
            )
            gap = (char["x0"] - before["x1"]) / size
            if gap > 0.15 and (style.code or " " not in (char["text"], before["text"])):
                styled.append((" " * max(1, round(gap / 0.6) * style.code), styled[-1][1]))
            styled.append((_legible(char["text"]), style))
        runs = groupby(styled, lambda span: span[1])
        return [("".join(text for text, _ in run), style) for style, run in runs]


def _legible(text: str) -> str:
    """Return a character, with a ligature as its letters."""
    if text.startswith(UNNAMED):
        return "\ufffd"
    return unicodedata.normalize("NFKC", text) if "ﬀ" <= text <= "ﬆ" else text


def _runs(chars: list[Shape], shapes: list[Shape]) -> list[list[Shape]]:
    """Return the runs of text that no tab and no table's column divides."""
    walls = [one for one in shapes if one["width"] < _THIN < one["height"]]
    draws_spaces = 20 * sum(char["text"] == " " for char in chars) > len(chars)

    def is_divided(last: Shape, char: Shape) -> bool:
        gap, texts = (char["x0"] - last["x1"]) / last["size"], (last["text"], char["text"])
        if not -0.5 < gap < 0.7:
            return True
        if gap < 0.2 or (last["fontname"] != char["fontname"] and last["text"] != " "):
            return False  # A code span has padding, and may have a frame.
        between = (one for one in walls if last["x0"] < one["x0"] < char["x0"])
        is_walled = any(one["top"] < char["y"] < one["bottom"] for one in between)
        return is_walled or (draws_spaces and " " not in texts)

    runs: list[list[Shape]] = []
    for char in chars:
        last = runs[-1][-1] if runs else None
        if last and abs(char["y"] - last["y"]) < 0.5 * last["size"]:
            if char["text"] == last["text"] and abs(char["x0"] - last["x0"]) < 0.1 * last["size"]:
                continue  # Drawn twice, to look bold.
            if not is_divided(last, char):
                runs[-1].append(char)
                continue
        runs.append([char])
    return runs


def _with_tables(page: Any, lines: list[Line], shapes: list[Shape]) -> list[Line]:
    """Return the lines, with those of each ruled table moved into its cells."""
    rules = [s for s in shapes if min(s["width"], s["height"]) < _THIN or not s.get("fill")]
    upright = [one for one in rules if one["height"] > _THIN]
    level = [one for one in rules if one["width"] > _THIN]
    if len(upright) < 2 or len(level) < 2:
        return lines
    settings = {"vertical_strategy": "explicit", "explicit_vertical_lines": upright}
    settings |= {"horizontal_strategy": "explicit", "explicit_horizontal_lines": level}
    for found in page.find_tables(settings):
        cells = {
            (x0, top, x1, bottom): [
                one for one in lines if x0 - 1 < one.left < x1 - 1 and top < one.y - 2 < bottom
            ]
            for x0, top, x1, bottom in found.cells
        }
        lefts = sorted({cell[0] for cell, held in cells.items() if held})
        rows = []
        for y in sorted({cell[1] for cell, held in cells.items() if held}):
            spanning = {c[0]: (c[2], held) for c, held in cells.items() if c[1] <= y < c[3]}
            row = [spanning.get(x, (0, [])) for x in lefts]
            rows.append([[replace(one, edge=edge - 5) for one in held] for edge, held in row])
        if rows and not any(rows[0][1:]) and len(rows[0][0]) == len(lefts):
            names = rows[0][0]  # A header on a colour may have no rules between its names.
            rows[0] = [[one] for one in names] if names[-1].left > lefts[-1] else rows[0]
        if any(sum(map(_has_words, row)) > 1 for row in rows):  # Or else it is a box.
            taken = {line for held in cells.values() for line in held}
            x0, top, x1, _ = found.bbox
            table = Line(Paragraph([], page.page_number), x0, x1, top + 5, rows=rows)
            first = next(at for at, line in enumerate(lines) if line in taken)
            lines = [*lines[:first], table, *(one for one in lines[first:] if one not in taken)]
    return lines


def _has_words(cell: list[Line]) -> bool:
    return any(re.search(r"\w", MARKER.sub("", line.paragraph.text, 1)) for line in cell)


def _frame(line: Line, boxes: list[Shape], page_width: float) -> None:
    """Note the callout that a line is in: on a wide background, in a frame, or beside a bar."""
    level = [one for one in boxes if one["top"] < line.y - 3 < one["bottom"]]
    around = [one for one in level if one["x0"] <= line.left + 1 and line.right <= one["x1"] + 1]
    # A background that hugs one line's words is a highlight, or a code span's.
    wide, tall = max(0.3 * page_width, line.right - line.left + 8), 2 * line.paragraph.size
    around = [one for one in around if one["width"] > wide or one["height"] > tall]
    bars = [one for one in level if one["width"] < 7 and 0 < line.left - one["x0"] < 50]
    if line.paragraph.spans:
        line.paragraph.callout = callout_of(map(_colour, around + bars))
        line.edge = min((one["x1"] - max(0, line.left - one["x0"]) for one in around), default=0)
