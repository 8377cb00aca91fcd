"""Runbooks to test with, in each markup, and what is read from them."""

from textwrap import dedent, indent

from whyerr.ingest.formats.documents import read_document

MESSAGE = "KilnError: the oven is cold"


def records(text, kind="markdown", name="page"):
    return [one.fields for one in read_document(dedent(text).lstrip("\n"), kind, name).sections]


def heading(kind, level, title):
    if kind == "rst":
        return f"{title}\n{'=-~^'[level - 1] * len(title)}"
    return f"<h{level}>{title}</h{level}>" if kind == "html" else f"{'#' * level} {title}"


def paragraph(kind, text):
    return f"<p>{text}</p>" if kind == "html" else text


def code(kind, text):
    return {"html": f"<pre>{text}</pre>", "rst": f"::\n\n   {text}"}.get(kind, f"```\n{text}\n```")


def numbered(kind, items):
    if kind == "html":
        return f"<ol>{''.join(f'<li>{item}</li>' for item in items)}</ol>"
    return "\n".join(f"{n}. {indent(item, '   ').lstrip()}" for n, item in enumerate(items, 1))


def runbook(fix, kind="markdown", top=""):
    """Return the one record of a page that has `top` under its title, and ends in `fix`."""
    symptom = [heading(kind, 2, "Symptom"), code(kind, MESSAGE)]
    parts = [heading(kind, 1, "Cold oven"), top, *symptom, heading(kind, 2, "Fix"), dedent(fix)]
    [fields] = records("\n\n".join(parts), kind)
    return fields


def said(fields, *keys):
    """Return the text of some keys, or of the whole record, on one line."""

    def texts(value):
        if isinstance(value, dict | list):
            return " ".join(map(texts, value.values() if isinstance(value, dict) else value))
        return str(value)

    return " ".join(texts([fields.get(key, "") for key in keys or fields]).split())


def macro(name, body="", **parameters):
    """A macro in Confluence's storage format."""
    given = "".join(
        f'<ac:parameter ac:name="{k}">{v}</ac:parameter>' for k, v in parameters.items()
    )
    body = body and f"<ac:rich-text-body>{body}</ac:rich-text-body>"
    return f'<ac:structured-macro ac:name="{name}">{given}{body}</ac:structured-macro>'


def page_link(title):
    return f'<ac:link><ri:page ri:content-title="{title}"/></ac:link>'
