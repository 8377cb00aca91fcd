"""What test runners, linters and formatters really print."""

import pytest

from tests.builds import TOOLS, chatter, github, printed
from tests.support import ROOT

# Each runner's failures: the test that got 13 for 30, where, and how many there are.
RUNNERS = {
    "pytest": ("test_total", "tests/test_cart.py:20", 3),
    "pytest-short": ("test_total", "tests/test_cart.py:20", 3),
    "make-pytest": ("test_total", "tests/test_cart.py:20", 3),
    "unittest": ("test_total", "/srv/shop/unittest/test_cart.py:18", 3),
    "jest": ("cart › multiplies price by quantity", "test/cart.test.js:14", 3),
    "npm-test-jest": ("cart › multiplies price by quantity", "test/cart.test.js:14", 3),
    "vitest": ("cart > multiplies price by quantity", "test/cart.test.js:15", 3),
    "vitest-no-color": ("cart > multiplies price by quantity", "test/cart.test.js:15", 3),
    "mocha": ("cart › multiplies price by quantity", "test/cart.test.js:15", 3),
    "mocha-chai": ("cart › multiplies price by quantity", "test/cart.test.js:15", 3),
    "node-test-spec": ("multiplies price by quantity", "/srv/shop/node-test/test/cart.test.js:16", 3),
    "node-test-tap": ("multiplies price by quantity", "/srv/shop/node-test/test/cart.test.js:16", 3),
    "tap-perl": ("multiplies price by quantity", "t/cart.t:9", 3),
    "prove": ("multiplies price by quantity", "t/cart.t:9", 3),
    "maven-test": ("total", "CartTest.java:10", 3),
    "go-test": ("TestTotal", "cart_test.go:19", 2),
    "go-test-panic": ("TestTotal", "cart_test.go:19", 3),
    "go-test-verbose": ("TestTotal", "cart_test.go:19", 3),
    "rspec": ("Cart multiplies price by quantity", "spec/cart_spec.rb:14", 3),
    "minitest": ("CartTest#test_total", "test/cart_test.rb:18", 3),
    "phpunit": ("CartTest::testTotal", "/srv/shop/phpunit/tests/CartTest.php:9", 3),
    "dotnet-test": ("Total", "/srv/shop/dotnet-test/CartTests.cs:10", 3),
    "exunit": ("test multiplies price by quantity (CartTest)", "test/cart_test.exs:14", 3),
}  # fmt: skip
# The failures of those that don't say which side was expected, and of other modes.
TESTS = {
    "cargo-test": ["tests::price_of_plum", "tests::total_multiplies", "tests::writes_receipt"],
    "cargo-test-nocapture": ["users::roles::sorts"],
    "gradle-test": ["CartTest > total()", "CartTest > receipt()", "CartTest > priceOfPlum()"],
    "pytest-no-traceback": [f"tests/test_cart.py::test_{x}" for x in ("total", "receipt", "price_of_plum")],
    "pytest-import-error": ["tests/test_discount.py"],
    "go-test-example": ["TestRoles/list/admin", "ExampleGreet"],
    "phpunit-testdox": ['Doubles with data set "two"', "Roles", "Blanks", "Greets"],
    "prove-verbose": ["lists admin", "has enough users"],
}  # fmt: skip
PLACES = {
    "tsc": "cart.ts:2 order.ts:3 order.ts:4",
    "tsc-pretty": "cart.ts:2 order.ts:3 order.ts:4",
    "eslint": "cart.js:1 cart.js:2 order.js:3",
    "ruff": "cart.py:1 cart.py:5 order.py:2",
    "ruff-concise": "cart.py:1 cart.py:5 order.py:2",
    "flake8": "cart.py:1 cart.py:5 order.py:2",
    "mypy": "order.py:3 order.py:6 cart.py:5",
    "make-gcc": "cart.c:4 order.c:5 order.c:10",
    "maven-javac": "Order.java:4 Order.java:5 Cart.java:7",
    "go-build": "cart.go:3 cart.go:6 order.go:4",
    "go-vet": "order.go:4 cart.go:6 order.go:6",
    "go-vet-error": "mail.go:5",
    "cargo-build": "cart.rs:2 order.rs:2 order.rs:6",
    "dotnet-build": "Cart.cs:8 Order.cs:5 Order.cs:6",
    "rubocop": "cart.rb:4 cart.rb:5 order.rb:1 order.rb:2",
    "shellcheck": "build.sh:2 build.sh:3 deploy.sh:3 deploy.sh:6",
    "black": "cart.py:1 order.py:2",
    "ruff-format": "cart.py:1 order.py:2",
    "gofmt": "cart.go:3 order.go:4",
    "cargo-fmt": "lib.rs:3 order.rs:1",
    "git-diff": "prices.py:2 schema.json:3",
    "prettier": "order.js eslint.config.mjs",
}
PASSING = ["pytest-passing", "jest-passing", "go-test-passing", "maven-test-passing"]


def in_a_job(output):
    return github(chatter(40), chatter(40) + output, chatter(40))


each_way = pytest.mark.parametrize("wrap", [str, in_a_job])


def test_every_output_is_tested():
    tested = {*RUNNERS, *TESTS, *PLACES, *PASSING, "maven-junit4"}
    assert tested == {file.stem for file in TOOLS.glob("*.txt")}


@each_way
@pytest.mark.parametrize("name", RUNNERS)
def test_a_failed_assertion_is_the_whole_answer(ask, name, wrap):
    test, place, count = RUNNERS[name]
    failures = ask(log := wrap(printed(name))).failures
    number = [one.test for one in failures].index(test) + 1
    answer, failure = ask(log, failure=number), failures[number - 1]
    values = failure.expected.strip("'"), failure.got.strip("'")
    assert (failure.kind, values, failure.place) == ("assertion", ("30", "13"), place)
    assert len(failures) == count and failure.lines[0] <= failure.line <= failure.lines[1]
    assert not answer.matches and "don't know this" not in answer.answer
    assert all(f"`{text}`" in answer.answer for text in (test, place, failure.expected))


@each_way
@pytest.mark.parametrize("name", TESTS)
def test_each_failed_test_is_named(ask, name, wrap):
    answer = ask(wrap(printed(name)))
    assert [one.test for one in answer.failures] == TESTS[name] and answer.failure == 1


@each_way
@pytest.mark.parametrize("name", PLACES)
def test_each_diagnostic_has_its_place(ask, name, wrap):
    answer = ask(wrap(printed(name)))
    assert [one.place.rpartition("/")[2] for one in answer.failures] == PLACES[name].split()
    assert answer.failure == 1


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_run_has_no_failure(ask, name):
    answer = ask(printed(name))
    assert (answer.failures, answer.failure) == ([], None) and "no failure" in answer.answer


def test_a_runners_summary_repeats_no_failure(ask):
    assert {one.kind for one in ask(printed("maven-junit4")).failures} == {"assertion", "test"}


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("pytest", "KeyError: 'plum'", "cart.py:13"),
        ("jest", "TypeError: Cannot read properties of undefined (reading 'price')", "src/cart.js:12"),
        ("node-test-tap", "TypeError: Cannot read properties of undefined (reading 'price')", "/srv/shop/node-test/src/cart.js:12"),
        ("rspec", 'KeyError: key not found: "plum"', "lib/cart.rb:6"),
    ],
)  # fmt: skip
def test_an_exception_in_a_test_is_its_failure(ask, name, text, place):
    failure = ask(printed(name)).failures[-1]
    assert (failure.kind, failure.text, failure.place) == ("test", text, place)


def test_which_side_was_expected_is_said_only_if_the_source_shows_it(ask):
    def values(source, compared):
        log = printed("pytest").replace("total(10, 3) == 30", source).replace("13 == 30", compared)
        return (failure := ask(log).failures[0]).expected, failure.got

    assert values("30 == total(10, 3)", "30 == 13") == ("30", "13")
    assert values("total(10, 3) == expected", "13 == 30") == ("30", "13")
    assert values("total(10, 3) == sum(prices)", "13 == 30") == (None, None)
    assert "`13` differs from `30`" in ask(printed("cargo-test")).answer


def test_a_long_diff_is_shown_with_both_its_sides(ask):
    removed = "".join(f'    -   "line{n}": {n},\n' for n in range(9))
    answer = ask(printed("jest").replace('    -   "currency": "EUR",\n', removed), failure=2)
    assert '-   "line0": 0,' in answer.answer and '+   "currency": "USD",' in answer.answer


def test_values_that_differ_only_in_spaces_show_them(ask):
    log = printed("go-test").replace('"apple: 10 USD"', '"apple:  10 EUR"')
    assert ask(log).failures[1].got == '"apple:··10·EUR"'


def test_a_test_that_is_meant_to_panic_has_not_failed(ask):
    log = "thread 'empty' panicked at src/lib.rs:3:3:\nno items\ntest empty ... ok\n"
    assert len(ask(log + printed("cargo-test-nocapture")).failures) == 1


def test_an_assertion_with_a_known_message_is_still_looked_up(ask):
    known = "AssertionError: Torch not compiled with CUDA enabled"
    log = printed("unittest").replace("AssertionError: 13 != 30", known)
    assert ask(log, failure=3).matches[0].id == "cuda"


def test_the_weeks_outputs(ask):
    week = ROOT / "tests/fixtures/cases/week"
    (failure,) = ask((week / "node-test.log").read_text()).failures
    assert (failure.test, failure.expected, failure.got) == ("total", "30", "13")
    assert failure.place.endswith("test/a.test.js:2")
    assert [one.line for one in ask((week / "zod4-tsc.log").read_text()).failures] == [5, 6, 7]


def test_of_many_diagnostics_one_of_each_rule_is_listed_and_the_rest_counted(ask):
    long_lines = "".join(f"shop/a.py:{n}:80: E501 line too long\n" for n in range(1, 21))
    answer = ask(f"{long_lines}shop/b.py:1:1: F821 undefined name 'quantty'")
    assert [(one.line, one.count) for one in answer.failures] == [(1, 20), (21, 1)]
    answer = ask("".join(f"a.py:{n}:1: F821 undefined name 'n{n}'\n" for n in range(1, 81)))
    assert (len(answer.failures), answer.unlisted) == (10, 70)
    assert answer.answer.startswith("**10 of at least 80 failures")
