"""What wikis and editors mean by their macros, classes and styles, in terms of plain HTML."""

import re

from bs4 import BeautifulSoup
from bs4.element import Tag

from whyerr.ingest.formats.documents.blocks import Style, included, one_line, style_of

OMITTED = "data-omitted"  # Our own attribute, for what a macro would have brought in.
_MAX_STYLE_SHEET = 200_000
_RULE = re.compile(r"(?:^|(?<=\}))\s*\.([\w-]+)\s*\{([^{}]{0,1000})\}")
_STRESSED = re.compile(
    r"weight: *(?:bold|[6-9]00)"
    r"|(?<!-)color: *(?:red\b|#[c-f]00\b|#[b-f].[0-5].[0-5].\b"
    r"|rgb\( *(?:1[89]|2\d)\d(?:, *[1-8]?\d){2}\))",
    re.I,
)
_MONOSPACE = re.compile(r"font-family:[^;]*(?:courier|consolas|mono|menlo)", re.I)
_CLASS = re.compile(
    r"(?:(?:theme-)?admonition|(?:markdown-)?alert|callout|panel|hint|ambox|message|mw-message-box"
    r"|cdx-message|confluence-information-macro|aui-message)(?:-{1,2}(\w+))?|(\w+?)(?:-?box)?"
)
_CONFLUENCE = "confluence-information-macro"
_ALARMING = ("warning", "error")
_RENAMED = {"ac:task-list": "ul", "ac:task": "li", "ac:image": "img"}
_RENAMED |= dict.fromkeys(("ac:task-id", "ac:task-uuid", "ac:task-status"), "template")
_INCLUDES = ("include", "excerpt-include", "multiexcerpt-include", "view-file", "children")
_MODIFIED = re.compile(r"(?:modified|updated|edited)(?: by .{1,80}?)? on (.{6,30}?\d{4})", re.I)


def attribute(tag: Tag, name: str) -> str:
    value = tag.get(name) or ""
    return value if isinstance(value, str) else " ".join(value)


def is_struck(tag: Tag) -> bool:
    return tag.name in ("s", "del", "strike") or "line-through" in attribute(tag, "style")


def is_stressed(tag: Tag) -> bool:
    """Return whether its text is bold or red."""
    style = f"{attribute(tag, 'style')};color:{attribute(tag, 'color')}"
    return tag.name in ("b", "strong") or bool(_STRESSED.search(style))


def is_code(tag: Tag) -> bool:
    return tag.name in ("code", "tt", "samp") or bool(_MONOSPACE.search(attribute(tag, "style")))


def box_style(tag: Tag) -> Style:
    """Return the style of a callout, or "" for any other tag."""
    classes = attribute(tag, "class").lower().split()
    if "code" in classes or "preformatted" in classes or f"{_CONFLUENCE}-body" in classes:
        return ""
    if f"{_CONFLUENCE}-note" in classes or attribute(tag, "data-panel-type") in _ALARMING:
        return "warning"  # Its "note" is the yellow one.
    found = [match for match in map(_CLASS.fullmatch, classes) if match]
    styles = {style_of(match[1] or match[2] or "") for match in found}
    is_callout = any(not (match[1] or match[2]) for match in found) or _CONFLUENCE in classes
    return "warning" if "warning" in styles else "note" if "note" in styles or is_callout else ""


def dates(soup: BeautifulSoup) -> dict[str, str]:
    """Return the date in a wiki's line about its page, as front matter."""
    about = soup.find(class_="page-metadata") or soup.find(id="footer-info-lastmod")
    found = about and _MODIFIED.search(one_line(about.get_text())[:500])
    return {"modified": found[1]} if found else {}


def to_plain_html(soup: BeautifulSoup) -> None:
    """Inline the styles of classes, as Google Docs has them, and replace Confluence's own tags."""
    sheet = "".join(style.get_text() for style in soup.find_all("style"))[:_MAX_STYLE_SHEET]
    rules = dict(_RULE.findall(sheet))
    for tag in soup.find_all(True)[::-1]:  # From the inside out.
        if styles := [rules[name] for name in attribute(tag, "class").split() if name in rules]:
            tag["style"] = ";".join([*styles, attribute(tag, "style")])
        if tag.name == "ac:structured-macro":
            _macro(soup, tag)
        elif tag.name == "ac:link" and not tag.get_text().strip():
            tag.append(_target(tag))
        elif tag.name in ("ac:emoticon", "img") and _is_warning_sign(tag):
            tag.replace_with("⚠ ")
        elif tag.name == "time" and not tag.get_text():
            tag.append(attribute(tag, "datetime"))
        elif "tabbed-set" in attribute(tag, "class").split():
            _tabs(soup, tag)
        elif tag.name in _RENAMED:
            tag.name = _RENAMED[tag.name]
        elif tag.name == "p" and "title" in attribute(tag, "class").split() and tag.parent:
            is_in_macro = _CONFLUENCE in attribute(tag.parent, "class")
            tag.name = "summary" if is_in_macro else "h1" if tag.parent.name == "body" else "p"


def _tabs(soup: BeautifulSoup, tag: Tag) -> None:
    """Give each of MkDocs' tabs its title, which stands in a row above them all."""
    labels = tag.select(":scope > .tabbed-labels > label")
    for label, tab in zip(labels, tag.select(":scope > * > .tabbed-block"), strict=False):
        tab.name, tab["class"] = "details", "tab"
        tab.insert(0, soup.new_tag("summary", string=label.extract().get_text()))


def _is_warning_sign(tag: Tag) -> bool:
    return "warning" in (attribute(tag, "ac:name"), attribute(tag, "data-emoticon-name"))


def _target(tag: Tag) -> str:
    """Return the title of the page, or the name of the file, that a link leads to."""
    names = ("ri:content-title", "ri:filename", "ac:anchor")
    found = (attribute(one, name) for one in [*tag.find_all(True), tag] for name in names)
    return next(filter(None, found), "")


def _macro(soup: BeautifulSoup, tag: Tag) -> None:
    name = attribute(tag, "ac:name")
    parameters = {
        attribute(one, "ac:name"): one_line(one.extract().get_text())
        for one in tag.find_all("ac:parameter", recursive=False)
    }
    title = parameters.get("title", "")
    if name in ("status", "jira"):
        tag.replace_with(title or parameters.get("key", ""))
        return
    tag.name = "div"
    if name in _INCLUDES:
        tag[OMITTED] = included(next(iter(parameters.values()), ""), 1).text
    elif name in ("code", "noformat"):
        tag["class"] = f"language-{parameters.get('language', 'none')}"
    elif title or style_of(name) or name == "expand":
        tag.name = "details"
        tag["class"] = "warning" if name == "note" else name
        if title:
            tag.insert(0, soup.new_tag("summary", string=title))
