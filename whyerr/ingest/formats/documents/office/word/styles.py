"""Work out how Word shows a paragraph or a run, from its own properties and its styles'."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from whyerr.ingest.formats.documents.office.paragraphs import (
    MONOSPACE,
    Colour,
    Paragraph,
    Style,
    callout_of,
)

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_CODE = re.compile(r"code|verbatim|preformatted|source ?text|teletype|command|terminal|console")
_WARNING = re.compile(r"warn|caution|alert|danger|important|attention")
_NOTE = re.compile(r"\b(?:note|tip|hint|info|callout|admonition)(?! heading)")


def value_of(element: Any, path: str, attribute: str = "val") -> str | None:
    """Return an attribute of the element at a path, which is None if there is no such element."""
    found = element.find(W + path.replace("/", f"/{W}"))
    return None if found is None else str(found.get(W + attribute, ""))


def colours_of(element: Any) -> Iterator[Colour]:
    """Yield the colours of the shading and borders of a paragraph, a cell or a shape."""
    for one in element.iter():
        if one.getparent().tag != f"{W}rPr" and one.get(f"{W}val") not in ("nil", "none"):
            own = one.get(f"{W}fill") if one.tag == f"{W}shd" else one.get(f"{W}color")
            yield from _colour(own or one.get("val") or one.get("fillcolor"))


def _colour(text: str | None) -> list[Colour]:
    match = re.match(r"#?([\da-fA-F]{6})\b", text or "")
    return [tuple(byte / 255 for byte in bytes.fromhex(match[1]))] if match else []


def _points(twips: str | None) -> float:
    return float(twips) / 20 if twips and re.fullmatch(r"-?[\d.]+", twips) else 0


def _first(layers: list[Any], path: str, attribute: str = "val") -> str | None:
    return next((found for one in layers if (found := value_of(one, path, attribute))), None)


class Styles:
    def __init__(self, styles: list[Any], numbering: list[Any]) -> None:
        def by_id(parts: list[Any], name: str, id_: str) -> dict[str | None, Any]:
            return {one.get(W + id_): one for part in parts for one in part.iterfind(W + name)}

        self._styles = by_id(styles, "style", "styleId")
        self._lists = by_id(numbering, "num", "numId")
        self._definitions = by_id(numbering, "abstractNum", "abstractNumId")
        self._defaults = [one for part in styles for one in part.iterfind(f"*/*/{W}rPr")]
        self._defaults = [one for one in self._defaults if "Default" in one.getparent().tag]
        defaults = (id_ for id_, one in self._styles.items() if one.get(f"{W}default") == "1")
        self._normal = next(
            (id_ for id_ in defaults if self._styles[id_].get(f"{W}type") == "paragraph"), None
        )
        self._inherited: dict[str | None, tuple[str, list[Any], list[Any]]] = {}
        self._counts: dict[str | None, dict[int, int]] = {}  # By definition, then by depth.
        self._started: set[tuple[str, int]] = set()

    def _resolved(self, id_: str | None) -> tuple[str, list[Any], list[Any]]:
        """Return the names, paragraph properties and run properties of a style and its bases."""
        if id_ not in self._inherited:
            chain: list[Any] = []
            style = self._styles.get(id_)
            while style is not None and len(chain) < 20:
                chain.append(style)
                style = self._styles.get(value_of(style, "basedOn"))
            self._inherited[id_] = (
                "\n".join(value_of(one, "name") or "" for one in chain).lower(),
                [found for one in chain for found in one.iterfind(f"{W}pPr")],
                [found for one in chain for found in one.iterfind(f"{W}rPr")],
            )
        return self._inherited[id_]

    def paragraph(self, properties: Any, line: int) -> tuple[Paragraph | None, Style]:
        """Return an empty paragraph, or None for a table of contents, and its text's style."""
        own = [] if properties is None else [properties]
        names, inherited, runs = self._resolved(_first(own, "pStyle") or self._normal)
        style = _styled(Style(10), [*runs, *self._defaults], names)
        if re.match(r"toc |contents ", names):
            return None, style
        if names.startswith("subtitle"):  # Large, but no heading.
            names, style = "", replace(style, size=0)
        layers = [*own, *inherited]
        named = re.search(r"^(?:heading (\d)|title)$", names, re.M)
        outline = int(_first(layers, "outlineLvl") or 9)
        level = int(named[1] or 0) if named else outline + 1 if outline < 9 else None
        marker, listed = self._marker(layers)
        # A list's own indent lies between the paragraph's and, unless that numbers it, its style's.
        indents = [*own, *listed, *inherited]
        indent = _points(_first(indents, "ind", "left") or _first(indents, "ind", "start"))
        if marker:
            indent -= _points(_first(indents, "ind", "hanging"))
        paths = (f"{W}shd", f"{W}pBdr/{W}left", f"{W}pBdr/{W}start")  # Not a rule above or below.
        looks = (next((x for one in layers for x in one.iterfind(path)), None) for path in paths)
        callout = callout_of(c for one in looks if one is not None for c in colours_of(one))
        if _WARNING.search(names) and not re.search(r"alert (?:name|title)", names):
            callout, level = "Warning", None
        callout = callout or ("Note" if _NOTE.search(names) else "")
        return Paragraph([], line, indent, level, marker, callout), style

    def run(self, properties: Any, outer: Style) -> Style | None:
        """Return a run's style, or None if it is hidden."""
        if properties is None:
            return outer
        names, _, inherited = self._resolved(value_of(properties, "rStyle"))
        layers = [properties, *inherited]
        return None if _is_on(layers, "vanish", False) else _styled(outer, layers, names)

    def _marker(self, layers: list[Any]) -> tuple[str, list[Any]]:
        """Count an item, and return its marker and its list's paragraph properties."""
        id_, depth = _first(layers, "numPr/numId") or "", int(_first(layers, "numPr/ilvl") or 0)
        if id_ not in self._lists:
            return "", []
        shared, at = value_of(self._lists[id_], "abstractNumId"), f"[@{W}ilvl='{depth}']"
        overrides = self._lists[id_].findall(f"{W}lvlOverride{at}")
        sources = [
            *overrides,
            *([self._definitions[shared]] if shared in self._definitions else []),
        ]
        levels = [level for one in sources for level in one.iterfind(f"{W}lvl{at}")]
        properties = [found for level in levels for found in level.iterfind(f"{W}pPr")]
        counts = {d: n for d, n in self._counts.get(shared, {}).items() if d <= depth}
        restart = (id_, depth) not in self._started and _first(overrides, "startOverride")
        start = int(restart or _first(levels, "start") or 1)
        counts[depth] = start if restart else counts.get(depth, start - 1) + 1
        self._counts[shared] = counts
        self._started.add((id_, depth))
        form = _first(levels, "numFmt")
        if form == "none" or (levels and not (_first(levels, "lvlText") or "").strip()):
            return "", properties  # A further paragraph of an item.
        return "• " if form in ("bullet", None) else f"{counts[depth] % 1000}. ", properties


def _is_on(layers: list[Any], name: str, otherwise: bool) -> bool:
    found = next((value for one in layers if (value := value_of(one, name)) is not None), None)
    return otherwise if found is None else found not in ("0", "false", "off")


def _styled(outer: Style, layers: list[Any], names: str) -> Style:
    font, colour = _first(layers, "rFonts", "ascii"), _first(layers, "color")
    is_code = bool(MONOSPACE.search(font)) if font else outer.code
    return Style(
        size=_points(_first(layers, "sz")) * 10 or outer.size,
        bold=_is_on(layers, "b", outer.bold),
        code=is_code or bool(_CODE.search(names)),
        struck=_is_on(layers, "strike", outer.struck) or _is_on(layers, "dstrike", False),
        colour=(*_colour(colour), (0, 0, 0))[0] if colour else outer.colour,
        url=outer.url,
    )
