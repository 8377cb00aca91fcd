import gzip

import pytest
from playwright.sync_api import expect

from api.http.page import EVERYDAY
from tests.api.web.browser import (
    ask,
    browser,
    clipboard,
    needs_browser,
    page,
    press,
    serving_here,
    stop_clock,
    stored,
)
from tests.builds import chatter, github, line_of, printed
from tests.runbooks import CLIENTS, NO_RESTART, POSTGRES
from tests.support import CHAIN, KEYFRAME, many
from tests.unsure import KILNS, fixes_in, unsure_question

__all__ = ["browser", "page"]  # Fixtures.
pytestmark = needs_browser
KEY = "sésame-ключ"
LONG_FIX = "\n".join(f"repair_shard({n})" for n in range(700))
LEDGER = {
    "id": "ledger",
    "repo": "acme/shop",
    "title": "The month is closed",
    "errorMessage": "ledger `{month}` is closed for posting",
    "otherMessages": ["the accounting period has been sealed"],
    "owner": "team-payments",
    "url": "https://wiki.example.com/ledger",
    "githubUrl": "https://git.example.com/shop",
    "tags": ["billing"],
    "ticket": {"key": "PAY-7"},
    "documentation": "Finance closed it. See:\n```sql\nSELECT *\n  FROM periods;\n```",
    "solutions": [
        "Reopen it:\n```sh\nledger reopen\nledger check\n```\nThen wait.",
        "ledger post\nledger close",
        "ארכיון then run `rm \u202efdp.exe`",
    ],
    "exampleFix": LONG_FIX,
}
LEDGER_ERROR = "BillingError: ledger `2026-10` is closed for posting"
LOG = "\n".join(
    [
        "##[group]Run npm start",
        "Error: listen EADDRINUSE: address already in use :::3000",
        "##[group]Run python main.py",
        "Traceback (most recent call last):",
        '  File "/app/main.py", line 1, in <module>',
        "ModuleNotFoundError: No module named 'requests'",
    ]
)


@pytest.fixture(scope="module")
def team(tmp_path_factory, encoder):
    """A new index, with its handbook, to which a team has added."""
    folder = tmp_path_factory.mktemp("page")
    with serving_here(folder / "index", encoder, handbook=True, write_key="w") as server:
        server.examples = server.get("/api/page/examples").json()
        copies = [{**many(1)[0], "id": f"copy-{n}", "filePath": f"{n}.py"} for n in range(52)]
        headers = {"Authorization": "Bearer w"}
        rows = [LEDGER, *copies, *KILNS.values(), POSTGRES | {"repo": "team/runbooks"}]
        server.post("/api/records", json=rows, headers=headers).raise_for_status()
        yield server.wait_until_embedded()


def drop(page, name, content):
    script = """([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(script, [name, list(content)])
    page.dispatch_event("#question", "drop", {"dataTransfer": transfer})


def test_a_paste_from_answer_to_record(page, server):
    assert "script-src 'self';" in page.goto(server.url).headers["content-security-policy"]
    expect(page.locator("#index-status")).to_have_text("4 records")
    ask(page, CHAIN)
    expect(page.get_by_role("heading", name="Answered")).to_be_visible()
    expect(page.locator(".chain .role")).to_have_text(["Wrapper", "Root cause"])
    expect(page.locator(".paste mark.value").first).to_have_text("worker-3")
    expect(page.locator(".paste mark.matched").last).to_contain_text("cached keyframe")
    press(page, "Copy")
    assert clipboard(page).startswith("// before")

    page.locator("ol li", has_text="Clear/invalidate").get_by_role("link").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("mark")).to_contain_text("Clear/invalidate")
    expect(dialog.locator(".raises")).to_contain_text("raise ValueError(")
    expect(dialog.locator(".raises .keyword")).to_have_text("raise")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="How do I prevent it?").click()
    expect(page.locator(".answer").last).to_contain_text("Invalidate the extra-key cache")
    page.goto(f"{server.url}/errors/{KEYFRAME}")
    expect(page.locator(".record h2")).to_contain_text("cached keyframe")


def test_examples_and_filter(page, server):
    page.goto(server.url)
    page.locator("#examples button", has_text="cached keyframe").click()
    expect(page.locator(".answered")).to_be_visible()
    page.get_by_label("Project").fill("sglang")
    page.keyboard.press("Enter")
    expect(page.locator(".no-match")).to_contain_text("without the filter")
    expect(page.get_by_text("No project here is named sglang")).to_be_visible()
    press(page, "Ask in sgl-project/sglang")
    expect(page.locator(".answered")).to_be_visible()


def follow_up(page, text):
    count = page.locator(".answer").count()
    page.get_by_label("Ask a follow-up").fill(text)
    page.keyboard.press("Enter")
    return page.locator(".answer").nth(count)


def test_a_chosen_candidate_holds_until_a_new_error(page, team):
    second = team.ask(question := unsure_question(team.library))["candidates"][1]
    page.goto(team.url)
    ask(page, question)
    expect(page.locator(".unsure li")).to_contain_text(["has seized"] * 3)
    assert not fixes_in(page.content())
    expect(page.locator("#suggestions button")).to_have_count(0)
    press(page, "Paste the error")
    expect(page.get_by_label("Ask a follow-up")).to_be_focused()
    press(page.locator(".unsure li").nth(1), "Ask about this one")
    expect(page.locator(".answered")).to_contain_text(f"Oil the {second}")
    expect(page.locator("#suggestions button")).to_have_text(["That didn't work"])

    page.get_by_label("Project").fill("acme/shop")
    page.keyboard.press("Enter")
    expect(follow_up(page, "tried it: no luck")).to_contain_text(f"Oil the {second}")
    expect(follow_up(page, "no luck\nwhat else?")).to_contain_text(f"Replace the {second}")
    expect(page.locator("#pin")).to_contain_text(second)
    new = follow_up(page, "ledger `2026-10` is closed for posting")
    expect(new).to_contain_text('This is "The month is closed"')
    expect(page.locator("#pin")).to_be_empty()


def test_candidates_are_passed_on_and_picked_in_words(page, team):
    listed = team.ask(question := unsure_question(team.library))["candidates"]
    page.goto(team.url)
    ask(page, question)
    press(page, "Copy link")
    expect(follow_up(page, "3")).to_contain_text(f"Oil the {listed[2]}")
    page.get_by_label("Project").fill("acme/shop")
    expect(follow_up(page, "why?")).to_contain_text(f"Oil the {listed[2]}")
    press(page, "Any error")
    expect(follow_up(page, "qwxz vbnm")).to_contain_text("No match")

    page.goto(clipboard(page))
    expect(page.locator(".unsure li")).to_contain_text(listed)
    assert not fixes_in(page.content())
    press(page.locator(".unsure li").first, "Ask about this one")
    expect(page.locator(".answered")).to_contain_text(f"Oil the {listed[0]}")


def test_the_mark_is_where_the_span_says(page, team):
    page.goto(team.url)
    echo = "INFO 🙂 will report: ledger `2026-10` is closed for posting"
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1, in f'
    ask(page, f"{'🔥' * 9}\n{trace}\n\x1b[31m{LEDGER_ERROR}\x1b[0m\n{echo}")
    expect(page.locator(".paste h3")).to_have_text("In your paste, line 4")
    marks = page.locator(".paste mark").all_text_contents()
    assert "".join(marks) == "ledger `2026-10` is closed for posting"


def test_reload_and_back_keep_the_work_until_it_is_cleared(page, server):
    page.goto(server.url)
    ask(page, CHAIN)
    press(page, "Where is it raised?")
    expect(page.locator(".answer")).to_have_count(2)
    page.get_by_label("Ask a follow-up").fill("half a thought")
    page.reload()
    expect(page.locator(".answer")).to_have_count(2)
    expect(page.get_by_label("Ask a follow-up")).to_have_value("half a thought")
    ask(page, "qwxz vbnm")
    expect(page.locator(".no-match")).to_be_visible()
    page.go_back()
    expect(page.locator(".answered")).to_have_count(2)
    expect(page.get_by_label("Describe the error")).to_have_value(CHAIN)
    press(page, "Clear")
    assert "worker-3" not in stored(page)


def test_a_link_passes_on_the_records_and_not_the_paste(page, server):
    page.goto(server.url)
    ask(page, CHAIN)
    press(page, "Copy link")
    link = clipboard(page)
    press(page, "Clear")
    page.goto(link)
    expect(page.locator(".chain .role")).to_have_text(["Wrapper", "Root cause"])
    assert "worker" not in link and "worker-3" not in page.content()
    page.get_by_role("link", name="Ask about this error").click()
    expect(page.locator("#pin")).to_contain_text("cached keyframe")
    page.goto(f"{server.url}/#answer?id=gone")
    expect(page.get_by_role("alert")).to_contain_text("no longer in the index")


def test_a_failed_request_leaves_no_old_answer_and_can_be_tried_again(page, server):
    stop_clock(page)
    page.goto(server.url)
    ask(page, CHAIN)
    expect(page.locator(".answered")).to_be_visible()
    held = []
    page.route("**/api/ask", lambda route: held.append(route), times=1)
    ask(page, "qwxz vbnm")
    expect(page.get_by_text("Looking…")).to_be_visible()
    expect(page.locator(".answer")).to_have_count(0)
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("isn't answering")
    press(page, "Try again")
    expect(page.locator(".no-match")).to_be_visible()


def test_a_records_page_recovers_when_the_server_is_back(page, server):
    page.clock.install()
    page.route("**/{api/page/**,healthz}", lambda route: route.abort())
    page.goto(f"{server.url}/errors/{KEYFRAME}")
    expect(page.locator("#index-status")).to_have_text("Server unreachable")
    page.unroute_all()
    page.clock.fast_forward(2000)
    expect(page.locator(".record h2")).to_contain_text("cached keyframe")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_new_index_offers_everyday_pastes_that_it_answers(page, team):
    assert team.examples == list(EVERYDAY)
    assert {team.ask(text)["verdict"] for text in EVERYDAY} == {"answered"}
    page.goto(team.url)
    ask(page, EVERYDAY[0])
    expect(page.locator(".answered")).to_contain_text("lsof -i :3000")
    expect(page.locator(".paste .value")).to_have_text(["127.0.0.1", "3000"])
    expect(page.locator(".answered")).to_contain_text("model-written")
    expect(page.locator(".answered > ul > li")).to_have_count(3)  # Its causes, side by side.
    tested = next(
        r
        for r in team.library.reader.browse("handbook/git", "handbook", 0, 50)
        if r.reproduced_with
    )
    page.goto(f"{team.url}/errors/{tested.id}")
    expect(page.locator(".record")).to_contain_text(
        f"(model-written) · reproduced and fixed with {tested.reproduced_with}"
    )


def test_a_builds_log_opens_at_its_failure_with_its_other_steps_folded(page, team):
    log = github("<img src=x onerror=alert(1)>\n", chatter(250) + printed("pytest"), chatter(5))
    page.goto(team.url)
    ask(page, log)
    expect(page.locator(".verdict h2")).to_have_text("Found")
    expect(page.locator(".log details[open] summary")).to_contain_text("./check · failed")
    expect(line := page.locator(".log [aria-current]")).to_have_text("E       assert 13 == 30")
    expect(line).to_have_attribute("data-number", str(line_of(log, "assert 13 == 30")))
    page.locator(".log-lines").scroll_into_view_if_needed()
    expect(line).to_be_in_viewport()
    expect(page.locator(".log")).not_to_contain_text("module-0 ")
    press(page, "Earlier lines")
    page.locator(".log summary", has_text="./setup").click()
    expect(page.locator(".log pre")).to_contain_text(["<img src=x", "module-0 "])
    page.get_by_role("button", name="KeyError").click()
    expect(line).to_contain_text("KeyError: 'plum'")
    expect(page.locator(".verdict h2")).to_have_text("Answered")


def test_each_failure_of_a_log_can_be_opened(page, team):
    page.goto(team.url)
    ask(page, LOG)
    expect(page.locator(".failures li")).to_contain_text(["line 2", "line 6"])
    expect(page.locator(".failures [aria-current]")).to_contain_text("EADDRINUSE")
    page.get_by_role("button", name="No module named").click()
    expect(page.locator(".failures [aria-current]")).to_contain_text("No module named")
    expect(page.locator(".paste h3")).to_have_text("In your paste, line 6")
    press(page, "That didn't work")
    expect(page.locator(".answer").nth(1)).to_contain_text("handbook/python")


def test_steps_keep_their_lines_and_code_and_copy_is_whole(page, team):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(team.url)
    ask(page, LEDGER_ERROR)
    steps = page.locator(".answer > ol > li")
    expect(steps).to_have_count(3)
    press(steps.first, "Copy")
    assert clipboard(page) == "ledger reopen\nledger check"
    assert steps.nth(1).inner_text().startswith("ledger post\nledger close")
    expect(steps.nth(2).locator("code")).to_have_text("rm <U+202E>fdp.exe")
    fix = page.locator(".code", has_text="repair_shard(699)")
    press(fix, "Copy")
    assert clipboard(page) == LONG_FIX
    code, button = (fix.locator(part).bounding_box() for part in ("pre", "button"))
    assert button["y"] >= code["y"] + code["height"]


def test_a_records_page_shows_all_of_it(page, team):
    page.goto(f"{team.url}/errors/ledger")
    record = page.locator(".record")
    expect(record.locator("h2")).to_have_text(LEDGER["title"])
    expect(record.locator(".messages li")).to_have_text(
        [LEDGER["errorMessage"], *LEDGER["otherMessages"]]
    )
    expect(record.get_by_label("Tags")).to_have_text("billing")
    expect(record.locator("dt, dd")).to_have_text(["ticket", '{"key":"PAY-7"}'])
    expect(record).to_contain_text("Owner: team-payments")
    for url in (LEDGER["url"], LEDGER["githubUrl"]):
        expect(record.get_by_role("link", name=url)).to_have_attribute("href", url)
    assert record.locator("pre").first.inner_text() == "SELECT *\n  FROM periods;"

    page.goto(f"{team.url}/errors/postgres")
    expect_a_runbook(record)
    page.goto(team.url)
    ask(page, CLIENTS)
    expect_a_runbook(page.locator(".answer"))


def expect_a_runbook(view):
    expect(view.locator(".warning")).to_contain_text(NO_RESTART)
    expect(view.locator(".warning pre")).to_have_text("pg_ctl restart")
    expect(view.locator(".warning button")).to_have_count(0)
    expect(view.locator(".code:has(button) pre")).to_have_text(["exportctl stop"])
    expect(view.locator(".code")).to_have_count(5)
    expect(view.locator(".warning ~ ol > li")).to_have_count(2)
    expect(view.locator("ol ~ h3", has_text="Rollback")).to_be_visible()


def test_projects_and_their_records_can_be_browsed(page, team):
    page.goto(team.url)
    page.get_by_role("link", name="Records").click()
    expect(page.locator(".panel", has_text="model-written")).to_contain_text("handbook/git")
    page.get_by_label("Find a project").fill("BULK")
    expect(page.locator(".projects li")).to_have_text(["acme/bulk52"])
    page.get_by_role("link", name="acme/bulk").click()
    expect(page.locator(".listing li")).to_have_count(50)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".listing li")).to_have_count(2)
    page.locator(".listing a").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("acme/bulk")


def test_a_dropped_log_is_asked_or_refused_with_a_reason(page, server):
    page.goto(server.url)
    for name, content, reason in (
        ("shot.png", bytes(range(256)) * 4, "shot.png isn't text"),
        ("cut.gz", gzip.compress(CHAIN.encode())[:30], "cut.gz can't be read"),
        ("huge.gz", gzip.compress(b"a line\n" * 2**20), "huge.gz is over 1 MB"),
    ):
        drop(page, name, content)
        expect(page.get_by_role("alert")).to_contain_text(reason)
    drop(page, "a.log.gz", gzip.compress(CHAIN.encode("utf-16")))
    expect(page.locator(".answered")).to_contain_text("cached keyframe")


def test_hostile_text_stays_text_and_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    ask(page, "gremlin invasion detected in sector <b>7</b> <img src=x onerror=alert(1)>")
    expect(page.locator(".answer")).to_contain_text("<script>alert(1)</script>")
    page.get_by_role("link", name="Source 1", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("<svg onload")
    assert not page.locator("body :is(img, script, svg, b, i, a[href^=javascript])").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_asks_for_the_key_and_says_when_the_server_is_gone(page, index, encoder):
    with serving_here(index, encoder, api_key=KEY) as server:
        page.goto(server.url)
        expect(page.get_by_label("needs its API key")).to_be_visible()
        expect(page.get_by_label("Describe the error")).to_be_focused()
        for key, then in (("wrong", "refused that key"), (KEY, "Try one from this index")):
            page.get_by_label("needs its API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(then)).to_be_visible()
    ask(page, CHAIN)
    expect(page.get_by_role("alert")).to_contain_text("whyerr serve")


def test_the_api_docs_load_from_this_server_alone(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/api/ask").first).to_be_visible()
