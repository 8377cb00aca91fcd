import io
import re
import zipfile
import zlib

import docx
import pytest
from docx.oxml import parse_xml

from index.errors import WhyerrError
from tests.support import ROOT
from whyerr.ingest.formats.documents.blocks import BOX, render, walk
from whyerr.ingest.formats.documents.markup import parse
from whyerr.ingest.formats.documents.office import parse_office
from whyerr.ingest.formats.files import FileReader

SAVED = ROOT / "tests/fixtures/office"
NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)
FONTS = {"R": "Helvetica", "B": "Helvetica-Bold", "C": "Courier"}
PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"
PROSE = "The standby replays what the primary writes, a little later."


def run(text, looks=""):
    return f'<w:r><w:rPr>{looks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(content, properties=""):
    content = content if content.startswith("<") else run(content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def styled(content, style):
    return p(content, f'<w:pStyle w:val="{style}"/>')


def tr(*cells):
    """A cell is its text, or that and its properties."""
    pairs = (cell if isinstance(cell, tuple) else (cell, "") for cell in cells)
    inner = "".join(f"<w:tc><w:tcPr>{looks}</w:tcPr>{p(text)}</w:tc>" for text, looks in pairs)
    return f"<w:tr>{inner}</w:tr>"


def word(*body, header=""):
    document, file = docx.Document(), io.BytesIO()
    document.element.body[:0] = list(parse_xml(f"<w:body {NAMESPACES}>{''.join(body)}</w:body>"))
    if header:
        document.sections[0].header.paragraphs[0].text = header
    document.save(file)
    return file.getvalue()


def at(y, text, font="R", size=11, x=72):
    """Draw text, `y` points below the page's top."""
    return f"BT /{font} {size} Tf {x} {792 - y} Td ({text}) Tj ET\n"


def pdf(*pages, trailer=""):
    """A page is what it draws, or that as packed bytes."""
    fonts = "".join(f"/{k}<</Type/Font/Subtype/Type1/BaseFont/{v}>>" for k, v in FONTS.items())
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/MediaBox[0 0 612 792]/Resources<</Font<<{fonts}>>>>>>",
    ]
    for page in pages:
        packed = (zlib.compress(page.encode()) if isinstance(page, str) else page).decode("latin-1")
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Filter/FlateDecode/Length {len(packed)}>>\nstream\n{packed}\nendstream")
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, one in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{one}\nendobj\n"
    end = f"trailer\n<</Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + end).encode("latin-1")


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as one:
        for name, content in members.items():
            one.writestr(name, content)
    return file.getvalue()


def read(data):
    return parse_office(data, "PDF" if data.startswith(b"%PDF") else "Word")[1]


def texts(blocks, kind):
    return [block.text for block in walk(blocks) if block.kind == kind]


def headings(blocks):
    return [(block.level, block.text) for block in blocks if 0 < block.level < BOX]


def struck(blocks):
    return [text for block in walk(blocks) for text in block.struck]


def boxes(blocks):
    return [(b.info, blocks[n + 1].text) for n, b in enumerate(blocks) if b.level == BOX]


def rows(blocks):
    found = (block for block in walk(blocks) if block.kind == "row")
    return [[render([cell]).replace("`", "") for cell in row.children] for row in found]


@pytest.mark.parametrize("name", ["pandoc.docx", "libreoffice.pdf", "chromium.pdf"])
def test_a_saved_file_reads_as_its_source_does(name):
    source = parse((SAVED / "runbook.md").read_text(), "markdown")[1]
    blocks = read((SAVED / name).read_bytes())
    for part in (headings, struck, rows):
        assert part(blocks) == part(source)
    assert texts(blocks, "code")[:2] == texts(source, "code")
    assert texts(blocks, "text")[:3] == texts(source, "text")[:3]  # Wrapped, with a link and code.
    assert blocks[2].bold == ("Never restart the primary during business hours.",)
    assert "2. Restart checkout.\n\n   - in staging, use `deployctl restart" in render(blocks)
    assert "Do not run `rm -rf /var/lib/pg` on the primary." in render(blocks)


def test_word_formatted_by_hand():
    mono = '<w:rFonts w:ascii="Consolas"/>'
    blocks = read(
        word(
            p(run("Database", '<w:b/><w:sz w:val="40"/>')),
            p(run("Replica lag", '<w:b/><w:sz w:val="28"/>')),
            p(run("Fix", "<w:b/>")),
            p("1) Find the query:"),
            p(run("SELECT pid", mono)),
            p(run("  FROM activity;", mono)),
            p(run("2) Run ") + run("cancel", mono)),
            p("- on the standby"),
            p("3) Close the alert"),
            header="ACME, confidential\tDEPRECATED: see the wiki\tPage 1 of 2",
        )
    )
    assert headings(blocks) == [(1, "Database"), (2, "Replica lag")]
    assert texts(blocks, "text")[:2] == ["DEPRECATED: see the wiki", "Fix"]
    assert blocks[3].bold == ("Fix",)
    assert render(blocks[4:]) == (
        "1. Find the query:\n\n   ```\n   SELECT pid\n     FROM activity;\n   ```\n"
        "2. Run `cancel`\n\n   - on the standby\n3. Close the alert"
    )


def test_word_keeps_apart_what_is_struck_deleted_or_hidden():
    deleted = "<w:del><w:r><w:delText>Restart it. </w:delText></w:r></w:del>"
    blocks = read(
        word(
            styled("Contents 1", "TOCHeading"),
            styled(f"{deleted}<w:ins>{run('Wait.')}</w:ins>", "ListNumber"),
            styled(run("Flush it. ", "<w:strike/>") + run("Retry."), "ListNumber"),
            p(run("A hint for authors", "<w:vanish/>")),
            styled(run("Old fix", "<w:strike/>"), "Heading2"),
        )
    )
    assert render(blocks) == "1. Wait.\n2. Retry."
    assert struck(blocks) == ["Restart it.", "Flush it.", "Old fix"]
    assert blocks[-1].kind == "heading"


def test_words_boxes_pictures_and_merged_cells():
    def shaded(colour):
        return f'<w:shd w:val="clear" w:fill="{colour}"/>'

    def shape(inner):
        return p(f"<w:r><w:pict><v:shape>{inner}</v:shape></w:pict></w:r>")

    blocks = read(
        word(
            p("Billing shares it.", shaded("FFD9D9")),
            p(PROSE),
            f"<w:tbl>{tr('⚠', ('It takes an hour.', shaded('FFF2CC')))}</w:tbl>",
            shape(f"<v:textbox><w:txbxContent>{p('Metrics lag.')}</w:txbxContent></v:textbox>"),
            shape("<v:imagedata/>"),
            "<w:tbl>",
            tr(("Error", '<w:gridSpan w:val="2"/>'), "Fix"),
            tr("E1", "no slot", ("Make one", '<w:vMerge w:val="restart"/>')),
            tr("E2", "slot busy", ("", "<w:vMerge/>")),
            "</w:tbl>",
        )
    )
    assert [style for style, _ in boxes(blocks)] == ["warning", "warning", "note"]
    assert {"Billing shares it.", "It takes an hour.", "Metrics lag."} < {*texts(blocks, "text")}
    assert texts(blocks, "omitted") == ["an image"]
    assert rows(blocks) == [
        ["Error", "", "Fix"],
        ["E1", "no slot", "Make one"],
        ["E2", "slot busy", "Make one"],
    ]


def test_a_pdfs_margins_are_dropped_unless_they_warn():
    def page(number, body):
        footer = at(760, "Do not use in production", size=8) + at(760, f"Page {number}", x=500)
        watermark = "BT /B 60 Tf .7 .7 -.7 .7 200 300 Tm (DEPRECATED) Tj ET\n"
        return at(30, "ACME Operations", size=8) + body + watermark + footer

    first = at(72, PROSE) + at(715, "Ask in #ops") + at(735, "1 Or its replica.", size=8)
    fix = at(72, "Fix", "B", 14) + at(100, PROSE)
    blocks = read(pdf(page(1, first), page(2, fix), page(3, fix)))
    kept = ["DEPRECATED", "Do not use in production", PROSE, "Ask in #ops", "1 Or its replica."]
    assert texts(blocks, "text") == [*kept, PROSE, PROSE]
    assert [(block.line, block.anchor) for block in blocks if block.level] == [
        (2, "page=2"),
        (3, "page=3"),
    ]


def test_a_pdfs_box_grid_and_scanned_page():
    warning = "1 .9 .9 rg 66 670 480 30 re f 0 g\n" + at(110, "Billing shares it.")
    grid = "72 580 40 20 re 72 560 40 20 re 72 540 40 20 re 112 580 99 20 re 112 540 99 40 re S\n"
    cells = at(206, "Code", x=84) + at(206, "Fix", x=114) + at(226, "E1", x=84)
    cells += at(236, "Make one", x=114) + at(246, "E2", x=84)
    blocks = read(pdf(warning + at(150, PROSE) + grid + cells, PICTURE))
    assert boxes(blocks) == [("warning", "Billing shares it.")]
    assert rows(blocks) == [["Code", "Fix"], ["E1", "Make one"], ["E2", "Make one"]]
    assert texts(blocks, "omitted") == ["page 2, which is scanned"]


def test_wide_gaps_in_a_pdfs_prose_make_no_table():
    page = "".join(at(y, PROSE) + at(y, "It then", x=390) for y in (100, 113))
    assert not rows(read(pdf(page)))


LOCKED = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0"
SIDEWAYS = "0 1 -1 0 800 0 cm " + at(300, "The quick brown fox jumps over the lazy dog")
REFUSED = [
    ("scan.pdf", lambda: pdf(PICTURE, PICTURE + at(780, "Scanned by Acme")), "scanned.* Run OCR"),
    ("locked.pdf", lambda: pdf(at(99, PROSE), trailer=LOCKED), "encrypted.* without a password"),
    ("cut.pdf", lambda: pdf(at(99, PROSE))[:150], "damaged.* Export it again"),
    ("rotten.pdf", lambda: pdf(at(99, PROSE), b"rot" * 50), "page 2 is damaged"),
    ("sideways.pdf", lambda: pdf(SIDEWAYS), "sideways.* Rotate"),
    ("long.pdf", lambda: pdf(*[""] * 301), "300 pages. Split"),
    ("dense.pdf", lambda: pdf(" " * 2_000_001), "2 MB of text and drawing"),
    ("packed.pdf", lambda: pdf(zlib.compress(bytes(50_000_001), 1)), "50 MB unpacked"),
    ("large.pdf", lambda: bytes(50_000_001), "may hold 50 MB"),
    ("scan.docx", lambda: word(p("<w:r><w:pict><v:imagedata/></w:pict></w:r>")), "only scans"),
    ("locked.docx", lambda: OLD_OFFICE, "encrypted.* without a password"),
    ("cut.docx", lambda: (SAVED / "pandoc.docx").read_bytes()[:5000], "damaged"),
    ("strict.docx", lambda: zipped({"_rels/.rels": "http://purl.oclc.org/ooxml/"}), "Strict"),
    ("packed.docx", lambda: zipped({"word/document.xml": bytes(20_000_001)}), "unpacks to over"),
    ("old.doc", lambda: OLD_OFFICE, "old format.* save it as .docx"),
    ("wiki.doc", lambda: b"Subject: Exported From Confluence\n", "save it as .docx"),
]


@pytest.mark.parametrize(("name", "content", "reason"), REFUSED, ids=[one[0] for one in REFUSED])
def test_a_refusal_says_why_and_what_to_do(tmp_path, name, content, reason):
    (file := tmp_path / name).write_bytes(content())
    [problem] = FileReader([file])
    file.unlink()
    assert re.search(reason, problem.reason)
    assert not problem.harmless


@pytest.fixture
def runbooks(tmp_path):
    (folder := tmp_path / "shop/runbooks").mkdir(parents=True)
    disk = at(99, "Disk is full", "B", 18) + at(130, "OSError: no space left on /data", "C")
    (folder / "disk.PDF").write_bytes(pdf(disk + at(160, "Fix: Grow the volume.")))
    (folder / "checkout.docx").write_bytes((SAVED / "pandoc.docx").read_bytes())
    (folder / "~$eckout.docx").write_bytes(b"\x03ann\0\0")  # Word's lock on an open file.
    (folder / "scan.pdf").write_bytes(pdf(PICTURE))
    return folder


def assert_answers(library):
    assert "Grow the volume" in library.ask("OSError: no space left on /data").answer
    assert "payctl route --backup" in library.ask("PAY-4021 acquirer timeout for merchant 7").answer


def test_a_folder_is_added_but_for_what_cant_be_read(library, runbooks):
    with pytest.raises(WhyerrError, match=r"scan\.pdf.* scanned"):
        library.add(runbooks, embed=False)
    assert_answers(library)


def test_learn_reads_them_too(library, runbooks):
    problems = []
    library.learn(runbooks.parent, handbook=False, embed=False, on_problem=problems.append)
    [problem] = [one for one in problems if "runbooks/" in one.where]
    assert "scanned" in problem.reason
    assert_answers(library)
