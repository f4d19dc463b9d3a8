"""HTTP responses, in the encoding that the request came in."""

from __future__ import annotations

import msgspec
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc import code_pb2
from google.rpc.status_pb2 import Status
from starlette.datastructures import Headers
from starlette.responses import Response

from rotscope_collector.messages.values import as_text
from rotscope_collector.readers import NotATrace
from rotscope_collector.responses import Busy, Conflict, Damaged, NotFound, TooLarge
from rotscope_collector.server.bodies import Unsupported

JSON = "application/json"
PROTOBUF = "application/x-protobuf"

_STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Unsupported: 415,
    NotATrace: 422,
    Busy: 503,
    Damaged: 503,
}
_RPC_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    404: code_pb2.NOT_FOUND,
    409: code_pb2.FAILED_PRECONDITION,
    413: code_pb2.RESOURCE_EXHAUSTED,
    500: code_pb2.INTERNAL,
    503: code_pb2.UNAVAILABLE,
}
_EXTRA_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
# No browser may keep trace text, or take it for a page.
DATA_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}


def media_type(headers: Headers) -> str:
    named = headers.get("content-type", "").partition(";")[0].strip().lower()
    return PROTOBUF if named == "application/protobuf" else named


def as_json(value: object) -> Response:
    """A JSON response. `value` may be JSON already, as bytes."""
    body = value if isinstance(value, bytes) else msgspec.json.encode(value)
    return Response(body, headers=DATA_HEADERS, media_type=JSON)


def as_otlp(message: Message, headers: Headers) -> Response:
    if media_type(headers) == PROTOBUF:
        return Response(message.SerializeToString(), media_type=PROTOBUF)
    return as_json(MessageToDict(message))


def refuse(status: int, message: str, headers: Headers) -> Response:
    """An error response with a google.rpc.Status, which OTLP asks for and the API uses too."""
    code = _RPC_CODES.get(status, code_pb2.INVALID_ARGUMENT)
    response = as_otlp(Status(code=code, message=as_text(message)), headers)
    response.status_code = status
    response.headers.update(_EXTRA_HEADERS.get(status, {}))
    return response


def status_of(error: Exception) -> int:
    return _STATUSES.get(type(error), 400)
