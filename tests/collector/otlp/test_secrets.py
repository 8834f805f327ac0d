import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan.secrets import TAG, redact

# Made up, and put together here so that no scanner takes this file for a leak.
BODY = "Qm7Xk2Pz9Lw4Rt6Yb1Nc8Vd3Hs5Jf0Ga"
HEX = "9f86d081884c7d659a2feaa0c55ad015"
TOKENS = {
    "anthropic-key": "sk-ant-" + f"api03-{BODY}_{BODY}-AA",
    "api-key": "sk-proj-" + f"{BODY}-{BODY}",
    "github-token": "ghp_" + BODY + "abcd",
    "gitlab-token": "glpat-" + BODY[:20],
    "aws-key-id": "AKIA" + BODY[:16].upper(),
    "google-key": "AIza" + BODY + "a-c",
    "google-token": "ya29." + BODY,
    "google-secret": "GOCSPX-" + BODY[:28],
    "slack-token": "xoxb-" + f"1234567890-1234567890123-{BODY[:24]}",
    "slack-webhook": "hooks.slack.com" + f"/services/T0123ABCD/B0123ABCD/{BODY[:24]}",
    "stripe-key": "rk_live_" + BODY[:24],
    "webhook-secret": "whsec_" + BODY,
    "huggingface-token": "hf_" + BODY + "ab",
    "npm-token": "npm_" + BODY + "abcd",
    "pypi-token": "pypi-AgE" + BODY * 2,
    "sendgrid-key": "SG." + f"{BODY[:22]}.{BODY}{BODY[:11]}",
    "groq-key": "gsk_" + BODY * 2,
    "langsmith-key": "lsv2_pt_" + f"{HEX}_{HEX[:10]}",
    "databricks-token": "dapi" + HEX,
    "digitalocean-token": "dop_v1_" + HEX * 2,
    "shopify-token": "shpat_" + HEX,
    "vault-token": "hvs." + BODY,
    "jwt": "eyJhbGciOiJIUzI1NiJ9." + f"eyJzdWIiOiIxMjMifQ.{BODY}",
}
GITHUB = TOKENS["github-token"]
AWS_SECRET = f"{BODY[:13]}/{BODY[13:]}+abcdef"
KEY_LINES = [BODY + BODY[::-1], BODY[::-1] + BODY, HEX[:20] + "=="]
PEM = "\n".join(
    ["-----BEGIN RSA " + "PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"]
)
IN_CONTEXT = [
    ("Authorization: Bearer {}", BODY),
    ("curl -H 'authorization: Basic {}'", BODY + "=="),
    ("aws_secret_access_key = {}", AWS_SECRET),
    ('{{"api_key": "{}"}}', HEX),
    ("AZURE_OPENAI_API_KEY={}", HEX),
    ("https://example.org/v1?access_token={}&page=2", BODY),
    ("AccountName=a;AccountKey={};", BODY + "=="),
    ("postgres://app:{}@db.internal:5432/app", "s3cr3t"),
    ("redis://:{}@cache:6379", "p@ssw0rd"),
    ("clientSecret: '{}'", BODY),
    ("passwd = {}", BODY),
    ("Password: {}", BODY),
    ("DB_PASSWORD={}.", "hunter2"),
    ('{{"password": "{}"}}', "hunter2"),
    ("api_key: {}", "ab" * 9 + "c1"),
]


def quoted(text, depth):
    for _ in range(depth):
        text = json.dumps({"content": text})
    return text


def unquoted(text, depth):
    for _ in range(depth):
        text = json.loads(text)["content"]
    return text


@pytest.mark.parametrize(("name", "token"), TOKENS.items(), ids=list(TOKENS))
def test_each_shape_is_replaced_whole(name, token):
    before, tag, after = redact(f"use {token} now").split(" ")
    assert (before, after) == ("use", "now")
    assert TAG.fullmatch(tag) and tag.startswith(f"[REDACTED:{name}:")


@pytest.mark.parametrize("label", ["", "test-", "or-v1-"])
def test_keys_in_openais_style(label):
    assert TAG.fullmatch(redact(f"sk-{label}{HEX}"))


def test_a_tag_never_changes_between_releases():
    assert redact("ghp_" + "Zx81" * 9) == "[REDACTED:github-token:5a983386]"


def test_different_secrets_get_different_tags():
    assert redact(GITHUB) != redact(GITHUB[:-1] + "e")


@pytest.mark.parametrize("depth", range(4))
@pytest.mark.parametrize(("context", "secret"), IN_CONTEXT)
def test_a_secret_known_by_its_context_loses_only_the_secret(context, secret, depth):
    cleaned = unquoted(redact(quoted(context.format(secret), depth)), depth)
    assert TAG.sub("?", cleaned) == context.format("?")
    assert cleaned == redact(context.format(secret))


@pytest.mark.parametrize("depth", range(3))
@pytest.mark.parametrize("before", ["\n", "\t", "é", "東", "\x1b[32m", "%20", "\\", "=", "_", "'"])
def test_a_token_is_found_after_an_escape(before, depth):
    cleaned = redact(quoted(f"a{before}{GITHUB}\n", depth))
    assert unquoted(cleaned, depth) == f"a{before}{redact(GITHUB)}\n"


@pytest.mark.parametrize(
    "escapes", [{"/": r"\/"}, {"+": r"\u002B", "=": r"\u003d"}, {"Q": r"\u0051", "s": r"\u0073"}]
)
def test_needless_json_escapes_do_not_hide_a_secret(escapes):
    text = f"aws_secret_access_key={AWS_SECRET} and https://a:b4@c/ and {GITHUB}"
    written = '"' + text.translate(str.maketrans(escapes)) + '"'
    assert json.loads(redact(written)) == redact(text)


def test_tokens_glued_together():
    token = TOKENS["shopify-token"]
    assert redact(token * 2000) == redact(token) * 2000


def test_quotes_as_dotnet_escapes_them():
    cleaned = redact(rf'"{{\u0022api_key\u0022:\u0022{HEX}\u0022}}"')
    assert json.loads(cleaned) == redact(f'{{"api_key":"{HEX}"}}') and HEX not in cleaned


@pytest.mark.parametrize("depth", range(3))
@pytest.mark.parametrize("newline", ["\n", "\r\n", " "])
def test_a_private_key_has_one_tag_however_it_is_written(newline, depth):
    cleaned = redact(quoted("key: " + PEM.replace("\n", newline) + " ok", depth))
    assert unquoted(cleaned, depth) == f"key: {redact(PEM)} ok"
    assert TAG.fullmatch(redact(PEM))


@pytest.mark.parametrize(
    "text",
    [
        PEM[:140],
        "\n".join(f"{n:>6}→{line}" for n, line in enumerate(PEM.splitlines())),
        json.dumps(PEM.splitlines()),
        json.dumps({"head": PEM[:140], "next": 1}),
    ],
)
def test_a_private_key_that_was_cut_numbered_or_split(text):
    cleaned = redact(text)
    assert not any(line[:16] in cleaned for line in KEY_LINES)
    if text[0] in "[{":
        assert len(json.loads(cleaned)) == len(json.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        "The task-management-dashboard-redesign-2026 and the risk-assessment-for-q3-2026 are due.",
        "pip install sk-learn-contrib-imbalanced-2 hf_transfer",
        "The bearer of this letter knows the password: ask at the desk.",
        'api_key = os.environ["OPENAI_API_KEY"]; connect(password=password)',
        "api_key=settings.providers.anthropic_api_key",
        "['http://localhost:8080','ana@example.org'] http://localhost:80?to=ana@example.org",
        "password: base64.b64encode(x)",
        "password=get_password_v2() or PASSWORD=${DB_PASSWORD}",
        "postgres://app:${PASSWORD}@db/app and https://example.org:8443/@alice",
        f"commit {HEX}12345678, id 123e4567-e89b-12d3-a456-426614174000, next_page_token={BODY}",
        'if text.startswith("-----BEGIN PRIVATE KEY-----") and "-----END PRIVATE KEY-----" in s:',
        r'{"url": "https:\/\/example.org\/some\/long\/path\/to\/a\/page", "a": "\u0041"}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


_PIECES = st.sampled_from(
    [*TOKENS.values(), PEM, PEM[:120], *(c.format(s) for c, s in IN_CONTEXT)]
) | st.sampled_from([*"\\\"'/:@= \n[]é", "\\u0041", "\\n", "://", "password=", "Bearer "])


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(_PIECES | st.text(max_size=3), max_size=8).map("".join), st.integers(0, 2))
def test_redaction_is_idempotent_and_keeps_json_valid(text, depth):
    cleaned = redact(quoted(text, depth))
    assert redact(cleaned) == cleaned
    assert isinstance(unquoted(cleaned, depth), str)
