import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.text.masking import mask_advice
from whyerr.generalising import MAX_MESSAGE_CHARACTERS, generalise


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "dial tcp [2001:db8::1]:443: timeout after 30ms",
            "dial tcp {host}: timeout after {number}ms",
        ),
        ("HTTP 503 from https://u:pw@api.acme.com/v1?x=1.", "HTTP 503 from {url}."),
        (r"C:\Users\ann\x.cfg and/or src/app/main.py is gone", "{path} and/or {path} is gone"),
        ("pod api-7d9f8b6c5-x2x4z lost order ORD-10442", "pod {id} lost order {id}"),
        ("upstream pay.prod.acme.xyz or redis:6379 refused", "upstream {host} or {host} refused"),
        ('ApiError: {"code":"no_quota","max":5}', 'ApiError: ("code":"no_quota","max":{number})'),
        ("closed at 2026-01-02T10:00:00Z", "closed at {time}"),
        (
            'login failed: password="hunter two and the line is cu…',
            "login failed: password={secret}",
        ),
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
    ("text", "expected"),
    [
        ("export API_KEY=$CI_KEY TOKEN=$(vault read x) TOKEN_TTL=3600", None),
        ("Rotate the token: run make rotate. Use basic authentication.", None),
        ("git revert 3f2a9c1d4e5b6a7980a1b2c3d4e5f60718293a4b", None),
        ('curl -H "Authorization: Bearer $TOKEN" localhost', None),
        (
            'curl -H "Authorization: Bearer abc123" localhost',
            'curl -H "Authorization: [masked]" localhost',
        ),
        ("psql postgres://app:hunter2@db/shop", "psql postgres://app:[masked]@db/shop"),
        ("Sign with 3f2a9c1d4e5b6a7980a1b2c3d4e5f60718293a4b", "Sign with [masked]"),
    ],
)
def test_a_fix_loses_its_secrets_and_still_works(text, expected):
    assert mask_advice(text) == (expected or text) == mask_advice(expected or text)


@pytest.mark.parametrize("command", ["kubectl apply -f s.yaml", "`make rotate`", "./rotate.sh now"])
def test_a_command_after_the_word_secret_is_no_secret(command):
    assert mask_advice(f"Rotate the secret: {command}").endswith(command)
    assert mask_advice("Rotate the secret: makeshift") == "Rotate the secret: [masked]"
