"""Ask a model over OpenAI's chat API or Anthropic's, through its maker's client."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from rotscope_analyzers.judge.answers import schema
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.settings import JudgeSettings
from rotscope_analyzers.tokens.estimate import valid_count
from rotscope_collector.judge.model import LARGEST_ANSWER, JudgeError, Refused, Reply, TimedOut

# Not a setting: a settings file in someone else's repository could name any of your secrets.
KEY_VARIABLE = "ROTSCOPE_JUDGE_KEY"
_PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
}
_NO_KEY = "no-key"  # the clients insist on one
# The clients add headers from the environment, which are meant for their maker alone.
_ALLOWED_HEADERS = ("host", "accept", "content-", "user-agent", "anthropic-version", "x-stainless-")
_LONGEST_PAUSE = 30.0  # seconds between attempts


class _ApiUsage(msgspec.Struct):
    prompt_tokens: int | None = None
    total_tokens: int | None = None
    input_tokens: int = 0
    output_tokens: int = 0


class _ChatCompletionMessage(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _ChatCompletionMessage
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _ApiUsage | None = None


class _Content(msgspec.Struct):
    text: str = ""


class _AnthropicMessage(msgspec.Struct):
    content: list[_Content]
    stop_reason: str | None = None
    usage: _ApiUsage | None = None


class ApiModel:
    def __init__(
        self, settings: JudgeSettings, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._settings, self._sleep = settings, sleep
        self._api = settings.api or "openai"
        default_url, provider_variable = _PROVIDERS[self._api]
        self._url = urlsplit(settings.url or default_url)
        # The maker's usual variable goes to the maker alone, never to an address in a file.
        variables = [KEY_VARIABLE] if settings.url else [KEY_VARIABLE, provider_variable]
        self._key_variable = next(
            (name for name in variables if os.environ.get(name)), variables[-1]
        )
        self._key = os.environ.get(self._key_variable, "").strip()
        self._option_sets = _option_sets(self._api, settings.answer_tokens)
        self.name = settings.model or ""
        self.destination = f"{self.name} at {self._url.hostname}"

    def ask(self, prompt: str) -> Reply:
        """The model's reply.

        Servers differ in their options, so the first set that works is kept.
        """
        if not (self._key or self._settings.url):
            raise JudgeError(f"there is no key in {self._key_variable} or {KEY_VARIABLE}")
        if not (self._key.isascii() and self._key.isprintable()):
            raise JudgeError(f"{self._key_variable} holds characters that no key has")
        *preferred, fallback = self._option_sets
        for options in preferred:
            try:
                reply = self._with_retries(prompt, options)
            except Refused:
                continue
            self._option_sets = [options]
            return reply
        reply = self._with_retries(prompt, fallback)  # its refusal is not about the options
        self._option_sets = [fallback]
        return reply

    def _with_retries(self, prompt: str, options: dict[str, Any]) -> Reply:
        """The reply, retrying server errors and rate limits.

        The clients' own retries would repeat a time-out, which is billed, and a spent quota.
        """
        library = import_module(self._api)
        attempts_left, pause = self._settings.retries, 1.0
        while True:
            try:
                return _parse_reply(self._api, self._post(library, prompt, options))
            except library.APIStatusError as error:
                status, body = error.status_code, error.response.text
                is_transient = status >= 500 or (status == 429 and "insufficient_quota" not in body)
                if not (is_transient and attempts_left):
                    raise self._status_error(status, body) from None
                retry_after = error.response.headers.get("Retry-After", "")
                self._sleep(
                    min(float(retry_after) if retry_after.isdecimal() else pause, _LONGEST_PAUSE)
                )
                attempts_left, pause = attempts_left - 1, pause * 2
            except JudgeError:
                raise
            except Exception as error:  # of whichever HTTP library; its message may hold the URL
                raise self._transport_error(type(error.__cause__ or error).__name__) from None

    def _post(self, library: Any, prompt: str, options: dict[str, Any]) -> bytes:
        url, is_openai = self._url, self._api == "openai"
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        path = path if is_openai else path.removesuffix("/messages").removesuffix("/v1")
        http = library.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=url.hostname not in ("localhost", "127.0.0.1", "::1"),  # no proxy for those
            event_hooks={"request": [self._strip_headers] if self._settings.url else []},
        )
        with (library.OpenAI if is_openai else library.Anthropic)(
            api_key=self._key or _NO_KEY,
            base_url=url._replace(path=path, query="", fragment="").geturl(),
            default_query=dict(parse_qsl(url.query)),
            timeout=self._settings.timeout,
            max_retries=0,
            http_client=http,
        ) as client:
            endpoint = client.chat.completions if is_openai else client.messages
            deadline, body = time.monotonic() + self._settings.timeout, bytearray()
            with endpoint.with_streaming_response.create(
                model=self.name, messages=[{"role": "user", "content": prompt}], **options
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > LARGEST_ANSWER:
                        raise JudgeError("its answer is over 1 MiB")
                    if time.monotonic() > deadline:  # the client times each read, not their sum
                        raise self._transport_error("ReadTimeout")
        return bytes(body)

    def _strip_headers(self, request: Any) -> None:
        for name, value in list(request.headers.items()):
            is_ours = bool(self._key) and value in (self._key, f"Bearer {self._key}")
            is_in_url = name == "authorization" and self._url.username and value[:6] == "Basic "
            if not (is_ours or is_in_url or name.startswith(_ALLOWED_HEADERS)):
                del request.headers[name]

    def _transport_error(self, cause: str) -> JudgeError:
        if cause.startswith("Connect"):
            return JudgeError(f"{self._url.hostname} cannot be reached; check judge.url")
        if "Timeout" in cause:
            return TimedOut(f"no answer within {self._settings.timeout:g} s (judge.timeout)")
        return JudgeError(f"the request failed ({cause})")

    def _status_error(self, status: int, body: str) -> JudgeError:
        if status in (401, 403):  # such a body often quotes part of the key
            return JudgeError(f"HTTP {status}; check the key in {self._key_variable}")
        detail = shorten(body.replace(self._key, "[key]") if self._key else body)
        if status in (400, 413, 422):
            return Refused(
                f"HTTP {status} {detail} (if it was too long, lower judge.excerpt_chars)"
            )
        return JudgeError(f"HTTP {status} {detail}".strip())


def _option_sets(api: str, answer_tokens: int) -> list[dict[str, Any]]:
    """The sets of request options to try, in order of preference."""
    plain = {"max_tokens": answer_tokens}
    if api == "anthropic":
        return [plain]
    shape = {"name": "review", "strict": True, "schema": schema()}
    structured = {"response_format": {"type": "json_schema", "json_schema": shape}}
    return [
        {**structured, **plain, "temperature": 0},
        {**structured, "max_completion_tokens": answer_tokens},  # reasoning models
        plain,
    ]


def _parse_reply(api: str, body: bytes) -> Reply:
    try:
        if api == "anthropic":
            message = msgspec.json.decode(body, type=_AnthropicMessage)
            usage, text = message.usage or _ApiUsage(), "".join(c.text for c in message.content)
            total = valid_count(usage.input_tokens + usage.output_tokens)
            return Reply(text, None, total, message.stop_reason == "max_tokens")
        completion = msgspec.json.decode(body, type=_Completion)
        usage, choice = completion.usage or _ApiUsage(), completion.choices[0]
    except (msgspec.MsgspecError, UnicodeError, RecursionError, IndexError):
        raise JudgeError("its answer is not a model's reply; check judge.url") from None
    counts = valid_count(usage.prompt_tokens), valid_count(usage.total_tokens)
    return Reply(choice.message.content or "", *counts, choice.finish_reason == "length")
