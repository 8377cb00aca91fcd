import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.text.template import parse_template
from index.text.words import words
from whyerr.ingest.code.parsing import parse

BODIES = {
    "go": "package a\nfunc f(p string) {\n%s\n}\n",
    "rs": "fn f(p: &str) {\n%s\n}\n",
    "js": "function f(p) {\n%s\n}\n",
    "ts": "function f(p: string) {\n%s\n}\n",
    "java": "class A { void f(String p) {\n%s\n} }\n",
    "c": "void f(char *p) {\n%s\n}\n",
    "cpp": "void f(const std::string& p) {\n%s\n}\n",
}


def errors(suffix, code):
    found = parse(f"a.{suffix}", code.encode())
    assert isinstance(found, list), found
    return found


def messages(suffix, code):
    return [error["errorMessage"] for error in errors(suffix, code)]


# fmt: off
IN_A_FUNCTION = [
    ("go", r'return errors.New("no \"key\"\tat caf\u00e9 {x} 5%s")', ['no "key"\tat café {{x}} 5%%s']),
    ("go", 'return fmt.Errorf("open %s as %q after %5d: %w", a.b, m, n, err)', ["open {a.b} as %q after %d: %w"]),
    ("go", 'return fmt.Errorf("took %dms, %[1]v in all, 100%% of %.2f", n, x)', ["took {n}ms, {n} in all, 100% of {x}"]),
    ("go", 'return errors.Wrap(err, "load")\nreturn errors.Wrapf(err, "load %s", p)', ["load: %w", "load {p}: %w"]),
    ("go", 'return status.Errorf(codes.NotFound, "no user %s", p)', ["no user {p}"]),
    ("go", 'm := fmt.Sprintf("bad %v", p)\nm += `!\\n`\npanic(m + " again")', ["bad {p}!\\n again"]),
    ("go", 'return f.failf("no flag %s", p)\nt.failf("in tests")', ["no flag {p}"]),
    ("go", 'var m string\nm += "first part"\npanic(m)', ["first part"]),
    ("go", 'log.Fatal("no port: ", err)\nlg.Fatal("no disk", zap.Error(err))\nlog.Fatalln("no", p)', ["no port: {err}", "no disk", "no {p}"]),
    ("go", 'fmt.Fprintf(os.Stderr, "no %s\\n", p)\nfmt.Fprintf(w, "fine")', ["no {p}"]),
    ("go", 'return &PathError{Op: "open", Msg: "is a folder"}', ["is a folder"]),
    ("go", 'panic(err)\nreturn fmt.Errorf("%s: %w", p, err)\n// errors.New("old one")\nt.Fatal("in tests")', []),
    ("rs", 'bail!("no {} in {p:?}, {n} of {{x}}", a.b(), n = v.len());', ["no {a.b()} in {p}, {v.len()} of {{x}}"]),
    ("rs", 'ensure!(n > 0, "too \\\n    few");\nassert_eq!(a, b, "differ by {}", &d);', ["too few", "differ by {d}"]),
    ("rs", "assert!(unsafe { f() });", ["assertion failed: unsafe {{ f() }}"]),
    ("rs", "assert!(n < 3);\nassert_eq!(a, b);", ["assertion failed: n < 3"]),
    ("rs", 'x.context("read")?.with_context(|| format!("parse {}", p))?.expect(r#"no "b" c"#);', ["read", "parse {p}", 'no "b" c']),
    ("rs", 'return Err(io::Error::new(Kind::Other, "disk gone".to_string()));', ["disk gone"]),
    ("rs", 'select! { v = rx => { panic!(concat!("lost ", "peer {}"), v) } }', ["lost peer {v}"]),
    ("rs", 'let m = "outer";\nif let Some(m) = x { panic!("got {}", m) }', ["got {m}"]),
    ("rs", 'error!(target: "db", code = 5, "lost {}", p);\nwrite!(f, "a plain value");', ["lost {p}"]),
    ("js", "throw new Error(`no ${a.b} in\\x20${p}` + ' at ' + n)", ["no {a.b} in {p} at {n}"]),
    ("js", r"throw 'half \ud83d\ude00 \u{1F600}'", ["half 😀 😀"]),
    ("js", "reject('timed out'); invariant(ok, 'no %s here', p)", ["timed out", "no {p} here"]),
    ("js", "console.error('lost %s:', p, err); console.log('fine')", ["lost {p}: {err}"]),
    ("js", "throw new HttpError('E_GONE', 'it is gone'); throw new ApiError({message: 'no key'})", ["it is gone", "no key"]),
    ("js", "throw Error(['line one', p].join('\\n'))", ["line one\n{p}"]),
    ("js", "throw Error('no item' + (n > 1 ? 's' : ''))", ["no items", "no item"]),
    ("js", "let m = 'bad key'; if (n) m += ` at ${n}`; throw Error(m)", ["bad key{…}"]),
    ("js", "let m; if (n) m = 'too many'; else m = 'too few'; throw Error(m)", ["too many", "too few"]),
    ("js", "let m = 'old'; m = read(); throw Error(m)", []),
    ("js", "throw Error('over ' + 10)", ["over 10"]),
    ("js", "throw Error('got ' + f({a: 1}))", ["got {f…}"]),
    ("ts", "const m: string = 'no user'; throw new TypeError(m as string)", ["no user"]),
    ("java", 'throw new IOException\n("no " + p + \':\' + (n + 1), cause);', ["no {p}:{n + 1}"]),
    ("java", 'throw new Refusal(String.format(Locale.ROOT, "%2$s has %1$,d%n", n, p));', ["{p} has %d"]),
    ("java", 'checkArgument(n > 0, "bad %s", n); Objects.requireNonNull(p, () -> "no p");', ["bad {n}", "no p"]),
    ("java", 'log.error("lost {} of {}", n, p, e); log.info("fine");', ["lost {n} of {p}"]),
    ("java", 'throw new E(MessageFormat.format("can\'\'t read {0}", p));', ["can't read {p}"]),
    ("java", 'throw new E("""\n    no %s\n      here""".formatted(p));', ["no {p}\n  here"]),
    ("java", 'var b = new StringBuilder("bad ");\nb.append(p).append(" key");\nthrow new E(b.toString());', ["bad {p} key"]),
    ("c", 'fprintf(stderr, "read %zu of " "%" PRIu64 " in %s\\n", a, b, p); fprintf(out, "fine");', ["read %d of %d in {p}"]),
    ("c", 'perror("open"); assert(n > 0);', ["open: {strerror(errno)}", "Assertion `n > 0' failed."]),
    ("c", 'PyErr_Format(PyExc_ValueError, "bad axis %d", n);', ["bad axis %d"]),
    ("cpp", 'throw std::runtime_error(std::string("no ") + p);', ["no {p}"]),
    ("cpp", 'TORCH_CHECK(n > 0, p, " has ", n, " rows"); TORCH_CHECK(n);', ["{p} has {n} rows"]),
    ("cpp", 'std::cerr << "lost " << n << std::endl; CHECK(n) << "no rows"; std::cout << "fine";', ["lost {n}", "no rows"]),
    ("cpp", 'std::ostringstream s;\ns << "bad " << p;\ns << " key";\nthrow Bad(std::move(s).str());', ["bad {p} key"]),
    ("cpp", 'throw Bad{fmt::format("no {} in {:>3}", p, n)};', ["no {p} in {n}"]),
    ("c", r'fputs("\033[31mno disk\033[0m", stderr); log_error("E_DISK");', ["no disk"]),
    ("js", "throw Error((a ? 'no' : 'one') + (b ? ' key' : ' lock') + (c ? ' here' : ' there'))", ["no key{…}", "no lock{…}", "one key{…}", "one lock{…}"]),
    ("js", "const password = 'hunter2-Xk9v'; throw Error('bad login ' + password)", ["bad login {password}"]),
]
IN_A_FILE = [
    ("py", 'PASSWORD = "hunter2-Xk9v"\nraise E("bad login " + PASSWORD)', ["bad login {PASSWORD}"]),
    ("py", 'def f():\n  m = "stays"\n  if a:\n    m = "leaves"\n    return\n  raise E(m)', ["stays"]),
    ("rs", 'impl Debug for LateError { fn fmt(&self) { write!(f, "for debugging") } }', []),
    ("go", 'package a\nfunc f() { panic(m + " now") }\nconst m = "shut"', ["shut now"]),
    ("go", 'package a\nconst m = "shut"\nfunc f(m string) { panic("is " + m) }', ["is {m}"]),
    ("go", 'package a\nvar m = "shut"\nfunc g() { m = x }\nfunc f() { panic("is " + m) }', ["is {m}"]),
    ("go", 'package a\nfunc (e *Late) Error() string { return "late by " + e.by }', ["late by {e.by}"]),
    ("go", '// Code generated by x. DO NOT EDIT.\npackage a\nvar E = errors.New("no way")', []),
    ("rs", 'const M: &str = "shut";\nfn f() { x.expect(M); }\n#[cfg(test)]\nmod t { fn g() { panic!("in tests") } }', ["shut"]),
    ("rs", 'enum E { #[error("no {key} in {}", .path.display())] A, #[error(transparent)] B }', ["no {key} in {path.display()}"]),
    ("rs", 'impl Error for Late {}\nimpl Display for Late { fn fmt(&self) { write!(f, "late by {}", self.0) } }\nimpl Display for Day { fn fmt(&self) { write!(f, "a day") } }', ["late by {self.0}"]),
    ("js", "const M = { GONE: 'is gone' }\nfunction f() { throw Error(M.GONE) }", ["is gone"]),
    ("js", "const a = b, b = a\nfunction f() { throw Error('got ' + a) }", ["got {a}"]),
    ("js", "class Late extends Error { constructor(n) { super(`late by ${n}`) } }", ["late by {n}"]),
    ("js", "throw Error('in a bundle');" * 100, []),
    ("java", 'class A { void f() { throw new E(M + s); } static final String M = "no "; String s = "x"; }', ["no {s}"]),
    ("c", '#define M "no disk"\n#define NEED(x) \\\n  if (!(x)) die("need " #x " now")\nvoid f() { fputs(M, stderr); }', ["need {x} now", "no disk"]),
]
# fmt: on


@pytest.mark.parametrize(("suffix", "code", "expected"), IN_A_FUNCTION)
def test_messages_are_as_the_program_prints_them(suffix, code, expected):
    assert messages(suffix, BODIES[suffix] % code) == expected


@pytest.mark.parametrize(("suffix", "code", "expected"), IN_A_FILE)
def test_what_the_rest_of_the_file_says_counts(suffix, code, expected):
    assert messages(suffix, code) == expected


# fmt: off
SURROUNDINGS = [
    ("go", 'package a\n// Get reads. It returns an error if shut.\nfunc (s *S) Get() {\nif e := s.f(); e != nil {\nreturn errors.New("is shut") } }',
     (5, None, "Get", "e := s.f(); e != nil", "It returns an error if shut.")),
    ("go", 'package a\nvar (\n// ErrShut is final.\nErrShut = errors.New("is shut")\n)', (4, "ErrShut", None, None, "ErrShut is final.")),
    ("rs", '/// Reads.\n///\n/// # Panics\n/// If shut.\n#[inline]\nfn get() {\nlet Some(x) = y else {\na\n.expect("is shut") }; }',
     (9, None, "get", "!matches!(y, Some(x))", "If shut.")),
    ("rs", 'enum E {\n/// Final.\n#[error("is shut")]\nShut }', (3, "E::Shut", None, None, "Final.")),
    ("ts", "/**\n * @throws {RangeError} If shut.\n * @throws {TypeError} Never.\n */\nexport const get = () => {\nif (a === 1) {} else if (!b) {} else\nthrow new RangeError('is shut') }",
     (7, "RangeError", "get", "a !== 1 && b", "If shut.")),
    ("java", 'class A {\n/**\n * @throws java.io.IOException if {@code s} is\n *   shut\n */\n@Override\nvoid get() { if (a) try {} catch (E e) {\nthrow new IOException("is shut"); } } }',
     (8, "IOException", "get", None, "if s is shut")),
    ("java", 'class A { A() { checkState(n < 3, "is shut"); } }', (1, "IllegalStateException", "A", "!(n < 3)", None)),
    ("cpp", 'class MY_API A {\nconst T& get() const {\nif (a) throw std::logic_error("is shut"); } };', (3, "std::logic_error", "get", "a", None)),
    ("rs", 'fn get() { match door { Door::Shut => panic!("is shut") } }', (1, None, "get", "matches!(door, Door::Shut)", None)),
    ("rs", 'fn get() { assert_eq!(a, b, "is shut"); }', (1, None, "get", "a != b", None)),
    ("go", 'package a\nfunc get() {\nvar e = errors.New("is shut") }', (3, None, "get", None, None)),
    ("ts", "/** Final. */\nabstract class Shut extends Error {\nconstructor() { super('is shut') } }", (3, "Shut", "constructor", None, "Final.")),
    ("java", '/** Final. */\nclass Shut extends IOException {\nShut() { super("is shut"); } }', (3, "Shut", "Shut", None, "Final.")),
    ("js", "function first() { throw Error('is shut') }\nfunction again() { throw Error('is shut') }", (1, "Error", "first", None, None)),
]
# fmt: on


@pytest.mark.parametrize(("suffix", "code", "expected"), SURROUNDINGS)
def test_a_record_has_its_surroundings(suffix, code, expected):
    (error,) = errors(suffix, code)
    names = ("lineNumber", "errorClass", "functionName", "guardCondition", "raisesDoc")
    assert tuple(error[name] for name in names) == expected
    assert "is shut" in error["sourceCode"].split("\n")[expected[0] - error["sourceCodeStart"]]


@pytest.mark.parametrize(
    ("suffix", "code", "kind", "severity"),
    [
        ("go", 'return errors.New("is shut")', "exception", "error"),
        ("go", 'panic("is shut")', "panic", "critical"),
        ("go", 'http.Error(w, "is shut", 503)', "http", "error"),
        ("rs", 'x.expect("is shut");', "panic", "critical"),
        ("js", "console.error('is shut')", "console", "error"),
        ("java", 'log.fatal("is shut");', "console", "critical"),
        ("cpp", 'LOG(FATAL) << "is shut";', "console", "critical"),
        ("py", 'raise E("is shut")', "exception", "error"),
        ("py", 'log.critical("is shut")', "console", "critical"),
    ],
)
def test_a_record_has_its_type_and_severity(suffix, code, kind, severity):
    (error,) = errors(suffix, BODIES.get(suffix, "%s") % code)
    assert (error["errorType"], error["severity"]) == (kind, severity)


def test_python_is_read_in_the_encoding_that_it_declares():
    (error,) = parse("a.py", '# coding: koi8-r\nraise E("нет ключа")'.encode("koi8-r"))
    assert error["errorMessage"] == "нет ключа"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_source_reads_alike_however_it_was_saved(encoding):
    code = BODIES["java"] % 'throw new E("no café");'
    assert parse("A.java", code.replace("\n", "\r\n").encode(encoding)) == errors("java", code)


def test_an_endless_expression_costs_only_itself():
    code = "throw Error('a b'" + "\n + x" * 3000 + ")\nthrow Error('still found')"
    assert messages("js", code)[-1] == "still found"


RAISING = {
    "go": "panic(%s)",
    "rs": "x.expect(%s);",
    "js": "throw Error(%s)",
    "ts": "throw Error(%s)",
    "java": "throw new E(%s);",
    "c": "die(%s);",
    "cpp": "throw E(%s);",
}


@given(
    st.sampled_from(list(RAISING.items())),
    st.lists(st.sampled_from(["{", "}", "%s", "%d", "%", '"', "\n", "é", "ab", " "])),
)
def test_a_plain_literal_has_its_words_and_no_placeholder(site, pieces):
    (suffix, call), text = site, "bad " + "".join(pieces)
    (message,) = messages(suffix, BODIES[suffix] % (call % json.dumps(text)))
    template = parse_template(message)
    assert (list(template.words), template.slots) == (words(text), ())


def test_a_syntax_error_costs_nothing_of_the_function_before_it():
    draw = random.Random(170)
    for suffix, code, _ in IN_A_FUNCTION * 4:
        cut = draw.randrange(len(code))
        damaged = BODIES[suffix] % (code[:cut] + code[cut + draw.randint(1, 12) :])
        whole = BODIES[suffix] % (RAISING[suffix] % '"still found"')
        assert errors(suffix, whole + damaged)[0]["errorMessage"] == "still found", damaged


BILLING = '''class BillingError(Exception):
    """Any failure to bill."""
class Suspended(BillingError):
    """The tenant hasn't paid."""
class Short(BillingError):
    def __init__(self, account, cents):
        self.text = f"account {account} is short by {cents} cents"
        super().__init__(self.text)
class Coded(Exception):
    def __str__(self):
        return self.message
class Late(Coded):
    message = "too late"
class Gone(Exception):
    def __init__(self, message="it is gone"):
        super().__init__(message)
class Plain: pass
def charge(account):
    if account.bad:
        raise Suspended
    raise Short(account, 5)
    raise BillingError("ledger closed")
    raise Gone("moved away")
'''


def test_pythons_own_exceptions_are_known_by_their_message_or_name():
    found = errors("py", BILLING)
    assert [
        (e["errorMessage"], e["errorClass"], e["lineNumber"], e["raisesDoc"]) for e in found
    ] == [
        ("Suspended", "Suspended", 20, "The tenant hasn't paid."),
        ("account {account} is short by {cents} cents", "Short", 21, None),
        ("ledger closed", "BillingError", 22, "Any failure to bill."),
        ("moved away", "Gone", 23, None),
        ("Coded", "Coded", 9, None),
        ("too late", "Late", 12, None),
        ("it is gone", "Gone", 14, None),
    ]
    assert found[0]["guardCondition"] == "account.bad"
