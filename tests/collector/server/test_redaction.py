import json

import pytest

from rotscope_collector.server.redaction import Redactor
from rotscope_collector.settings import RedactSettings
from support.traffic import chat, local, request, span, stored_bytes

KEY = "sk-" + "A1b2" * 8


def pretty(lines):
    return json.dumps([json.loads(line) for line in lines.splitlines()], indent=1).encode()


@pytest.fixture
def redactor():
    return Redactor(RedactSettings(secrets=True, patterns=("张三", r"\b4\d{15}\b", "q*")))


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        (f"use {KEY} here", "use [secret] here"),
        (f"密钥是{KEY}。", "密钥是[secret]。"),
        ("ghp_" + "aB3" * 12, "[secret]"),
        ("AKIA" + "A1" * 8, "[secret]"),
        ("eyJ" + "a" * 12 + ".eyJ" + "b" * 20 + ".c-d", "[secret]"),
        ("Authorization: Bearer " + "a.b" * 9, "Authorization: Bearer [secret]"),
        ("postgres://ann:hunter@db/x", "postgres://ann:[secret]@db/x"),
        ("DB_PASSWORD=hunter22\nPORT=1", "DB_PASSWORD=[secret]\nPORT=1"),
        ("api_key = 'plainwords'", "api_key = '[secret]'"),
        ("密码：hunter22，谢谢", "密码：[secret]，谢谢"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----.", "[secret]."),
        ("客户张三的卡", "客户[secret]的卡"),
        ('[{"content": "cut \\u5f20\\u4e09 sho', '[{"content": "cut [secret] sho'),
        (f'[{{"content": "line\\n{KEY} sho', '[{"content": "line\\n[secret] sho'),
    ],
)
def test_secrets_go(redactor, text, redacted):
    assert redactor.text(text) == redacted


SECRET = "Zt4vLw9nRb2x"
PEM = [
    "-----BEGIN EC PRIVATE" + " KEY-----",
    *[(SECRET + "Hq+/") * 4] * 3,
    SECRET + "==",
    "-----END EC PRIVATE" + " KEY-----",
]


@pytest.mark.parametrize(
    "shown",
    [
        "\n".join(f"{n:>5}\t{line}" for n, line in enumerate(PEM, 98)),
        "\n".join(f"{n}→{line}" for n, line in enumerate(PEM[:-1])),
        "\r\n".join(f"+{line}" for line in PEM),
        "\n".join(f"deploy/keys/id_ecdsa:{n}:{line}" for n, line in enumerate(PEM)),
        " +\n".join(f'    "{line}\\n"' for line in PEM),
        "\n".join([PEM[0], "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", "", *PEM[1:]]),
        "\n".join(PEM[2:]),
        json.dumps({"lines": [f"-{line}" for line in PEM]}),
        f"db_password      = '{SECRET}'",
        f'password: "a b&c;{SECRET}"',
        f"'api_key' => '{SECRET}',",
        f'env["APP_SECRET"] = "{SECRET}"',
        f"-SMTP_PASSWORD=x&{SECRET}",
        f"  token: {SECRET}",
        f"Server=db;Uid=ann;Pwd={SECRET};",
        f"<password>{SECRET}</password>",
        f"machine example.org login ann password {SECRET}",
        f"CREATE USER ann IDENTIFIED BY '{SECRET}';",
        f"pg_tool --db-password {SECRET} --verbose",
        f"tool --token='a {SECRET}'",
        json.dumps(["tool", "--password", SECRET]),
        f"mysql -h db -u root -p{SECRET} shop",
        f"sshpass -p {SECRET} ssh db",
        f"docker login -u ann -p {SECRET}",
        f"redis-cli -h db -a {SECRET} ping",
        f"curl -sS --user 'ann:{SECRET}' localhost",
        f"curl -su ann:{SECRET} localhost",
        f"curl -H 'Authorization: token {SECRET}' localhost",
        f"< set-cookie: lang=en; sid={SECRET}; Path=/",
        f'Cookie: a="b"; sid={SECRET}',
    ],
)
@pytest.mark.parametrize("held", [str, lambda s: json.dumps([s]), lambda s: json.dumps([s])[:-1]])
def test_secrets_go_as_tools_show_them(shown, held):
    redact = Redactor(RedactSettings(secrets=True)).text
    text = held(shown) if shown[0] in "[{" else held(f"It printed:\n{shown}\n(that is all)")
    assert SECRET not in redact(text)
    assert ("that is all" in redact(text)) == ("that is all" in text)


@pytest.mark.parametrize(
    "text",
    [
        "task-management-system-for-the-whole-team",
        "sk-learn-is-a-library-for-machine-learning",
        "password = read_password()",
        "max_tokens=100000",
        "mkdir -p build && docker run -u 1000:1000 -p 80:80 image",
        "mysql -u root -p shop",
        "tool --password $DB_PASSWORD --token-file creds",
        'password = "${DB_PASSWORD}"',
        "if password == other_1: token = lexer.next_token()",
        "PWD=/home/user1",
        "http://localhost:8080/a@b",
        '{"input_tokens": 12345678,  "text": "\\u4f60\\u597d"}',
    ],
)
def test_look_alikes_stay(text):
    assert Redactor(RedactSettings(secrets=True)).text(text) == text


def test_json_stays_valid_at_any_depth(redactor):
    def nested(name, card, password):
        inner = json.dumps({"who": f'"{name}"\n', "card": card, "password": password})
        return [{"arguments": inner}]

    redacted = redactor.text(json.dumps(nested("张三", 4111111111111111, "a b")))
    assert json.loads(redacted) == nested("[secret]", "[secret]", "[secret]")


def test_every_place_in_a_span_is_covered(redactor):
    made = span("s", 0, {"http.request.header.authorization": "anything", "n": 5})
    made.name = made.status.message = KEY
    values = made.events.add(name=KEY).attributes.add(key="k").value.array_value.values
    values.add(string_value=KEY), values.add(bytes_value=b"\xff " + KEY.encode())
    message = request([made])
    message.resource_spans[0].resource.attributes[0].value.string_value = KEY
    redactor.message(message)
    data = message.SerializeToString()
    assert (data.count(b"[secret]"), KEY.encode() in data, b"anything" in data) == (7, False, False)
    assert made.trace_id in data


@pytest.mark.parametrize(
    "saved",
    [
        bytes,
        lambda d: b"banner\n" + d,
        lambda d: b"banner\n" + pretty(d),
        lambda d: d.decode().encode("utf-16"),
    ],
)
def test_an_imported_file_is_redacted_before_it_is_stored(tmp_path, redactor, saved):
    with local(tmp_path, redactor=redactor) as service:
        service.import_bytes(saved(chat(f"{KEY} for 张三", 2)), "chat.jsonl")
        service.wait_for_analysis()
        assert [run.task for run in service.listed()] == ["[secret] for [secret]"]
    assert KEY.encode() not in stored_bytes(tmp_path / "store.duckdb")
