import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyerr.feedback.generalising import MAX_MESSAGE_CHARACTERS, generalise


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "dial tcp [2001:db8::1]:443: timeout after 30ms",
            "dial tcp {host}:443: timeout after {number}ms",
        ),
        ("HTTP 503 from https://u:pw@api.acme.com/v1?x=1.", "HTTP 503 from {url}."),
        (r"C:\Users\ann\x.cfg and/or src/app/main.py is gone", "{path} and/or {path} is gone"),
        ("pod api-7d9f8b6c5-x2x4z lost order ORD-10442", "pod {id} lost order {id}"),
        (
            "upstream pay.prod.acme.xyz or redis:6379 refused",
            "upstream {host} or {host}:6379 refused",
        ),
        ("dial 10.0.0.1:51234->10.0.0.2:5432: reset", "dial {host}->{host}:5432: reset"),
        (
            "HTTPError: 502 Server Error for 500 rows",
            "HTTPError: 502 Server Error for {number} rows",
        ),
        ("hook returned 403, with 404 rows", "hook returned 403, with {number} rows"),
        ("(.text+0xa): failed with 0x80070005", "(.text+{id}): failed with 0x80070005"),
        ('ApiError: {"code":"no_quota","max":5}', 'ApiError: ("code":"no_quota","max":{number})'),
        ("closed at 2026-01-02T10:00:00Z", "closed at {time}"),
        (
            'login failed: password="hunter two and the line is cu…',
            "login failed: password={secret}",
        ),
        ("PayError: PAY-4022 declined, exit 3", None),
        ("No module named 'psycopg2' in 'worker-3'", "No module named 'psycopg2' in '{id}'"),
        ("ORA-00942: table does not exist", None),
        ("OSError: [Errno 28] expected float32 in utf-8", None),
        ("psycopg2.errors.UndefinedTable: com.acme.Ledger lacks 'tenant'", None),
    ],
)
def test_values_become_placeholders_and_names_stay(line, expected):
    assert generalise(line) == (expected or line)


@given(
    st.text("ab {}'\"():,/=[]", max_size=40),
    st.one_of(
        st.ip_addresses(v=4).map(str),
        st.uuids().map(str),
        st.text("cdxyz", min_size=3, max_size=9).map("{}@shop.com".format),
        st.text("cdXY", min_size=20, max_size=20).map("ghp_{}".format),
    ),
    st.integers(0, 200),
)
def test_no_address_id_or_secret_is_kept(noise, value, padding):
    message = generalise(f"{'ab ' * padding}{noise} {value} {noise}")
    assert value[:7] not in message and len(message) <= MAX_MESSAGE_CHARACTERS


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "token refused: got xq7!frob, wanted another",
            "token refused: got {secret}, wanted another",
        ),
        ("bad secret 'marmalade' for the queue", "bad secret {secret} for the queue"),
        ("login(password=marmalade, retry) failed", "login(password={secret}, retry) failed"),
        ("password authentication failed for user 'shop'", None),
        (
            "DSN Server=db;Password=Blue Falcon rides;Pool=on",
            "DSN Server=db;Password={secret};Pool=on",
        ),
        ("SMTP_PASS=abcd efgh ijkl mnop which was refused", "SMTP_PASS={secret} which was refused"),
        ("passphrase: correct horse battery staple is wrong", "passphrase: {secret} is wrong"),
        ("refused Cookie: sessionid=abcxyzqwerty; a=b", "refused Cookie: sessionid={secret}; a=b"),
        ("the password is dragonfly and it expired", "the password is {secret} and it expired"),
        ("password: must not be empty", None),
        ("KeyError: 'password'", None),
    ],
)
def test_what_may_be_a_secret_is_not_kept(line, expected):
    assert generalise(line) == (expected or line)
