"""What is a literal credential, and what only names one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import masking as measured
from index.record_masking import masked as masked_record
from index.text.masking import mask, mask_together
from tests.support import CHAIN, record
from whyerr.ingest.handbook import read_handbook

SHA = "3f2a9c1d4e5b6a7980a1b2c3d4e5f60718293a4b"
RANDOM = "q7Lm2Xc9Vt0RbN4eHs1KpYw6ZdJu8FgA"
PLACES = [
    "mysql -u root -p% shop",
    "curl -u a:% https://example.com",
    "docker login -u ci -p % registry.example.com",
    "redis-cli -h cache -a % ping",
    "sshpass -p % ssh ops@bastion",
    "Command '['psql', '--password', '%']' failed",
    "Command '['docker', 'login', '-p', '%']' failed",
    "The API key '%' was refused",
    "Log in as admin with password %.",
    "--password %",
    "AWS_SECRET_ACCESS_KEY=%",
    "psql postgres://app:%@db/shop",
    '{"api_key": "%", "retries": 3}',
    '{\\"password\\": \\"%\\"}',
    "GET /x?password=%&a=1",
    "db:\n  password: %\n  port: 5432",
    "Server=db;Password=%;User Id=sa",
    "<password>%</password>",
    "define('DB_PASSWORD', '%');",
    'os.getenv("DB_PASSWORD", "%")',
    "ENV DB_PASSWORD %",
    "- name: DB_PASSWORD\n  value: %",
    "ALTER ROLE app PASSWORD '%';",
    "machine example.com login ci password %",
    "**Password:** `%`",
    'let password = String::from("%");',
    'var jwtKey = []byte("%")',
    'std::string api_key{"%"};',
    'env::var("DB_PASSWORD").unwrap_or("%".to_string())',
    'client.basic_auth("svc", Some("%"))',
    "createHmac('sha256', '%')",
    "new Sequelize('shop', 'app', '%', options)",
    "| Host | Password |\n|---|---|\n| db2.example.com | `%` |",
]
HARMLESS = [
    "tokenizer.pad_token = tokenizer.eos_token",
    "id = Column(Integer, primary_key=True)",
    "token = os.environ['TOKEN']",
    f"git reset --hard {SHA}",
    f"Revert {SHA}, which broke the token refresh",
    f"docker pull app@sha256:{SHA}{SHA[:24]}",
    "GITHUB_TOKEN=$token",
    "--private-key ~/.ssh/deploy",
    "token: ${{ secrets.TOKEN }}",
    "Do some basic troubleshooting.",
    "export API_KEY=$CI_KEY TOKEN=$(vault read x) TOKEN_TTL=3600",
    "Rotate the token: run make rotate. Use basic authentication.",
    "Rotate the secret: kubectl apply -f s.yaml",
    "Rotate the secret: `make rotate`",
    "Rotate the secret: ./rotate.sh now",
    'curl -H "Authorization: Bearer $TOKEN" localhost',
    "mysql -u root -p shop; mkdir -p build; ssh -p 2222 host; docker run -p 80:80 -u 1000:1000 app",
    'given = input("Password: ") + "x"',
    "connect(user=user, password=password2)",
    "def login(password: SecretStr, token: str | None = None):",
    "invalid password: empty; the password is expired",
    "kubectl create secret generic db-login-2 --from-file=password=./pw.txt",
    "sudo passwd deploy01, then ssh deploy01@db1",
    "vault kv get -field=password secret/prod/db1",
    "aws s3api get-object --key exports/2024/Q3-a8f3k2.csv out",
    "Password: 1Password vault Ops",
    "def sign(private_key: Ed448PrivateKey, weight_key=kMxfp4Static):",
    'label = token._("expired") + password.é("unset")',
    "--- PASS: TestLogin2 (0.01s)",
    "or pass `guidance_scale=1.0`",
    "raise ValueError(Qwen3OmniMoeCode2WavRMSNorm)",
    f"See https://docs.example.com/d/{RANDOM}/edit, request id {RANDOM}",
    CHAIN,
]


@pytest.mark.parametrize("secret", ["hunter2x", "marmalade", "Aut@mn!24", RANDOM])
@pytest.mark.parametrize("place", PLACES)
def test_a_secret_goes_and_all_around_it_stays(place, secret):
    masked = place.replace("%", "[masked]")
    assert mask(place.replace("%", secret)) == masked == mask(masked)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Authorization: Bearer abc123", "Authorization: Bearer [masked]"),
        ("key sk-abcdefGHIJKLmnop, ghp_abcdefGHIJKLmnop", "key [masked], [masked]"),
        (f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}", "-----BEGIN RSA PRIVATE KEY-----\n[masked]"),
        ('if key != "Zq05xKp7fwAb91":', 'if key != "[masked]":'),
        ("Password (prod): Wint3r24", "Password (prod): [masked]"),
        ("PGPASSWORD='$ecr3tPw9' psql", "PGPASSWORD='[masked]' psql"),
        ("postgres://app:p@ss/W0rd9@db/shop", "postgres://app:[masked]@db/shop"),
        ("smbclient //fs/s -U ci%Wint3r24", "smbclient //fs/s -U ci%[masked]"),
        ("Server=db;Password=Blue Falcon7;Pool=on", "Server=db;Password=[masked];Pool=on"),
        ("Use `Wint3r24` as the password", "Use `[masked]` as the password"),
        ("gh secret set DB --body 'Wint3r24!'", "gh secret set DB --body '[masked]'"),
        (f"Sign with {SHA}", "Sign with [masked]"),
        (f"use {RANDOM} there", "use [masked] there"),
        ("Log in with admin / Wint3r24 there", "Log in with admin / [masked] there"),
        ("The password is:\n\n```\nWint3r24\n```", "The password is:\n\n```\n[masked]\n```"),
        ("İ password=Wint3r24, so type Wint3r24", "İ password=[masked], so type [masked]"),
        ("PGPASSWORD=postgres pg_dump postgres", "PGPASSWORD=[masked] pg_dump postgres"),
    ],
)
def test_a_secret_is_known_by_its_shape_or_by_another_mention(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize("text", HARMLESS)
def test_what_holds_no_credential_is_unchanged(text):
    assert mask(text) == text


def test_the_handbook_is_unchanged():
    for one in read_handbook():
        assert mask_together([one.record.error_message, *one.record.prose])[1] == set()


@pytest.mark.parametrize(("half", "sets"), [("fitted", 3), ("held-out", 1)])
def test_the_measured_set_meets_its_targets(half, sets):
    assert len(measured.missed(half)) <= 0.03 * 200 * sets
    assert len(measured.damaged(half)) < 0.005 * 500 * sets
    assert len(measured.missed(half, lambda text: text)) == 200 * sets


PIECES = [
    *"\"'`=:,;&()[]{}<>\\\n\0 -/@",
    "password",
    "token",
    "mysql -p",
    "://",
    "hunter2x",
    RANDOM,
]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), max_size=4))
def test_masking_only_ever_takes_out(texts):
    masked, secrets = mask_together(texts)
    assert bool(secrets) == (masked != texts)
    for before, after in zip(texts, masked, strict=True):
        assert all(piece in before for piece in after.split("[masked]"))
        assert all(piece in before for piece in mask(before, eagerly=True).split("[masked]"))


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "key",
        "token=",
        "password ",
        "mysql ",
        "://a:",
        "login ",
        "PRIVATE KEY-----\n",
        "a/",
        "|",
        "a|a\n-\n",
        '"',
    ],
)
def test_a_long_text_of_one_thing_ends(unit):
    """A quadratic step would take many minutes here."""
    assert mask(f"{unit * (200_000 // len(unit))}\n\nAPI_KEY={RANDOM}").endswith("=[masked]")


def test_a_secret_of_several_lines_leaves_as_many():
    key = "-----BEGIN PRIVATE KEY-----\n{0}\n{0}\n-----END PRIVATE KEY-----"
    assert mask(key.format(RANDOM)) == key.format("[masked]")


def test_a_webhooks_path_is_a_secret():
    hook = "https://hooks.slack.com/services/"
    assert mask(f"{hook}T01/B02/abc123def456") == f"{hook}[masked]"


def test_eager_masking_takes_what_only_may_be_a_secret():
    assert mask(f"no such object {SHA}", eagerly=True) == "no such object [masked]"


def test_a_secret_found_in_one_text_is_masked_in_the_others():
    assert mask_together(["type Wint3r24", "password=Wint3r24"]) == (
        ["type [masked]", "password=[masked]"],
        {"Wint3r24"},
    )


def test_a_records_key_may_name_a_credential():
    clean, secrets = masked_record(record("no gas", login={"password": "Wint3r24"}))
    assert (clean.as_given()["login"], secrets) == ({"password": "[masked]"}, {"Wint3r24"})
