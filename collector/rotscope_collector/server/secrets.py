"""What secrets look like in prompts, files, diffs, command lines and headers."""

from __future__ import annotations

import re
from typing import NamedTuple

PLACEHOLDER = "[secret]"

_NAME = (
    r"(?:api[-_]?key|access[-_]?key|secret[-_]?key|private[-_]?key|account[-_]?key|secret"
    r"|passw(?:or)?d|passphrase|[_;]pwd|authorization|cookie"
    r"|(?:access|auth|api|refresh|session|bearer|bot|id)[-_]?token)"
)
_CHINESE_NAMES = ("密码", "密碼", "密钥", "密鑰", "令牌", "口令")
_NAME_WORDS = ("key", "secret", "pass", "pwd", "authorization", "cookie", "token", *_CHINESE_NAMES)
_ASSIGNMENT = r"[\\\"'\]]{0,4}[ \t]{0,80}+(?::=|=>|[:=：])[ \t]{0,80}+"
_NAME_ASSIGNED = rf"(?i:{_NAME}|_token|{'|'.join(_CHINESE_NAMES)}){_ASSIGNMENT}"
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"  # also after an escape, in JSON that was cut short
# Printable, without quotes and what ends a value in a list.
_UNQUOTED_CHAR = r"[!#-&(-+\--:<-\[\]-|~]"
_OPEN_QUOTE = r"\\{0,3}(?P<quote>[\"'])"
_IN_QUOTES = r"(?:(?!\\{0,3}(?P=quote)|\\n)[^\n])"
# One argument of a command, unless it is an option, a variable or a redirection.
_ARGUMENT = rf"(?:{_OPEN_QUOTE})?(?![-$<>|])(?P<value>(?(quote){_IN_QUOTES}|[^\s\"'\\`])++)"
_OPTION = rf"(?i:--(?:[a-z]{{1,20}}-){{0,3}}(?:{_NAME}|token|pass))"
_SAME_COMMAND = r"\b[^\n|;]{0,300}? "
_BASE64 = r"[A-Za-z0-9+/=]"
_KEY_EDGE = r"-----{} [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BEGIN, _KEY_END = _KEY_EDGE.format("BEGIN"), _KEY_EDGE.format("END")
# Between a key's lines there may be line numbers, diff marks, file names, quotes or headers.
_KEY_GAP = r"(?s:(?!-----END).){0,240}?"


class _SecretPattern(NamedTuple):
    words: tuple[str, ...]  # a text that has none of these, in any case, is not searched
    pattern: str  # only its group `value` is replaced


# Every repeat is bounded or cannot fail, so none of these is quadratic.
_RULES = (
    _SecretPattern(
        ("private key",),
        rf"(?P<value>{_KEY_BEGIN}(?:{_KEY_GAP}{_BASE64}{{40}}{_BASE64}*+)*+"
        rf"(?:{_KEY_GAP}{_KEY_END}|(?:\\{{1,8}}[nr]|[^A-Za-z]){{1,16}}+{_BASE64}++)?)",
    ),
    _SecretPattern(  # the end of a key, as `tail` shows it
        ("private key",),
        rf"(?P<value>(?<!{_BASE64}){_BASE64}{{60,80}}+(?!{_BASE64})"
        rf"(?:(?s:.){{1,120}}?{_BASE64}{{60,80}}+(?!{_BASE64})){{0,120}}+{_KEY_GAP}{_KEY_END})",
    ),
    _SecretPattern(
        ("sk-", "k_", "gh", "github_pat_", "glpat-", "xox", "aiza", "hf_", "xai-", "npm_", "pypi-"),
        _START + r"(?P<value>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-"
        r"|AIza|hf_|gsk_|xai-|npm_|pypi-)(?=[\w-]{0,60}[0-9A-Z])[A-Za-z0-9_-]{20,})",
    ),
    _SecretPattern(("akia", "asia"), _START + r"(?P<value>(?:AKIA|ASIA)[A-Z0-9]{16})"),
    _SecretPattern(("eyj",), _START + r"(?P<value>eyJ[\w-]{8,512}+\.eyJ[\w-]{8,8192}+\.[\w-]*)"),
    _SecretPattern(("hooks.slack",), r"hooks\.slack\.com/services/(?P<value>[\w/]{20,})"),
    _SecretPattern(("bearer",), r"[Bb]earer +(?P<value>[A-Za-z0-9._~+/-]{16,}=*)"),
    _SecretPattern(
        ("authorization",),
        r"(?i:authorization[\\\"' :=]{1,8}(?:basic|token)) (?P<value>[\w.~+/-]{8,}=*)",
    ),
    _SecretPattern(("://",), r"://[^\s:/@\"\\]{0,128}:(?P<value>[^\s/@\"\\]{1,256})@"),
    _SecretPattern(
        ("cookie",),
        r"(?i:cookie): ?(?P<value>[\w.-]{1,128}+="
        r"(?:(?<==)\\{0,3}\"[^\s\"]{1,4096}+\"|[^\r\n\"'\\])++)",
    ),
    _SecretPattern(_NAME_WORDS, rf"{_OPTION}(?:[ =]|\\{{0,3}}[\"'], ?(?=[\\\"'])){_ARGUMENT}"),
    _SecretPattern(
        ("curl",),
        rf"curl{_SAME_COMMAND}(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =])[\\\"']{{0,4}}"
        r"[^\s:\"']{0,128}:(?!\$)(?P<value>[^\s\"'\\]+)",
    ),
    _SecretPattern(
        ("mysql", "mariadb"), rf"(?:mysql|mariadb)\w{{0,8}}{_SAME_COMMAND}-p{_ARGUMENT}"
    ),
    _SecretPattern(
        ("sshpass", " login "), rf"(?:sshpass| login(?= )){_SAME_COMMAND}-p {_ARGUMENT}"
    ),
    _SecretPattern(("redis-cli",), rf"redis-cli{_SAME_COMMAND}-a {_ARGUMENT}"),
    _SecretPattern(
        ("login",), r"\blogin[ \t]+\S{1,128}\s{1,40}password[ \t]+(?P<value>(?=\S{0,40}\d)[^\s\\]+)"
    ),  # .netrc
    _SecretPattern(
        ("identified", "password"), r"(?:IDENTIFIED BY|PASSWORD) '(?P<value>[^'\n]{1,256})'"
    ),
    _SecretPattern(_NAME_WORDS, rf"(?i:{_NAME})>(?P<value>[^<>\s$]{{4,256}})</"),
    # Assignments. A value that is quoted, has a digit or is in a variable of the environment is
    # unlikely to be another variable's name.
    _SecretPattern(
        _NAME_WORDS, rf"{_NAME_ASSIGNED}{_OPEN_QUOTE}(?!\$\{{)(?P<value>{_IN_QUOTES}{{6,}}+)"
    ),
    _SecretPattern(
        _NAME_WORDS, rf"{_NAME_ASSIGNED}(?=[!-~]{{0,40}}[0-9])(?P<value>{_UNQUOTED_CHAR}{{6,}})"
    ),
    _SecretPattern(
        _NAME_WORDS,
        rf"(?:PASSW(?:OR)?D|_PASS|SECRET|_TOKEN|(?:API|ACCESS|SECRET)_?KEY)="
        rf"(?![$<])(?P<value>{_UNQUOTED_CHAR}{{6,}})",
    ),
    _SecretPattern(  # a lexer has tokens too
        ("token",),
        rf"\b(?i:token){_ASSIGNMENT}[\\\"']{{0,4}}(?=[\w-]{{0,40}}[0-9])(?P<value>[\w-]{{12,}})",
    ),
)
_WORDS = frozenset(word for rule in _RULES for word in rule.words)
_SECRET_KEY = re.compile(rf"(?i)(?:{_NAME}|_token|^token)$")
_SECRET_OPTION = re.compile(_OPTION)
_KEY_LINE = re.compile(rf"[-+ ]?(?:{_BASE64}*|[\w-]{{1,20}}: .*)\s*")


def without_secrets(text: str) -> str:
    """Plain text, with each secret replaced by the placeholder."""
    lowered = text.lower()
    present = {word for word in _WORDS if word in lowered}
    if present:
        for rule in _RULES:
            if not present.isdisjoint(rule.words):
                text = re.sub(rule.pattern, _with_placeholder, text, flags=re.ASCII)
    return text


def is_secret_name(key: str) -> bool:
    """True if an attribute or a JSON field with this key holds a secret."""
    return bool(_SECRET_KEY.search(key[-32:]))


def is_secret_option(argument: str) -> bool:
    """True if, in a list of arguments, the one after this is a secret."""
    return bool(_SECRET_OPTION.fullmatch(argument))


def starts_private_key(line: str) -> bool:
    """True if a private key begins in this text and does not end in it."""
    return "PRIVATE KEY" in line and bool(re.search(_KEY_BEGIN, line)) and "-----END" not in line


def is_private_key_line(line: str) -> bool:
    """True if this could be a line of a private key, in a list of lines or of a diff's lines."""
    return bool(_KEY_LINE.fullmatch(line))


def _with_placeholder(match: re.Match[str]) -> str:
    text = match.string
    return (
        text[match.start() : match.start("value")]
        + PLACEHOLDER
        + text[match.end("value") : match.end()]
    )
