"""Everything that a program can rely on, one line each.

To record a release: PYTHONPATH=tests python -m support.interface > tests/api/releases/NAME.txt
"""

import dataclasses
import inspect
from enum import EnumType
from typing import Literal, get_args, get_origin, get_type_hints
from unittest.mock import Mock

import msgspec
from typer.main import get_command

import rotscope
import rotscope.testing
from rotscope import settings
from rotscope.cli import COMMANDS, build_app
from rotscope_analyzers import report
from rotscope_analyzers.views.fleet import FleetView
from rotscope_analyzers.views.turn import TurnView
from rotscope_collector import responses
from rotscope_collector.server import api, otlp_http

# A record names an answer by its class, which is private, as the class was then called.
RECORDED_AS = {"TraceWarning": "Lack", "TraceWarnings": "Lacks"}


def commands():
    for name, command in get_command(build_app(COMMANDS)).commands.items():
        yield f"command {name}"
        for parameter in command.params:
            flags = [
                flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag[0] == "-"
            ]
            yield from (f"command {name} {flag}" for flag in flags)
            if flags and isinstance(choices := parameter.type_descriptor.annotation, EnumType):
                yield from (f"command {name} {flags[0]} {choice.value}" for choice in choices)


def routes():
    for route in (*api.routes(Mock()), *otlp_http.routes(Mock(), Mock())):
        yield from (f"route {method} {route.path}" for method in route.methods - {"HEAD"})


def fields(kind, path, seen):
    """Those of a struct and of all that it holds, with the values of those that have a choice."""
    if get_origin(kind) is Literal:
        yield from (f"field {path} {value}" for value in get_args(kind))
    elif not (inspect.isclass(kind) and issubclass(kind, msgspec.Struct)):
        yield from (line for inner in get_args(kind) for line in fields(inner, path, seen))
    elif kind not in seen:
        for field in msgspec.structs.fields(kind):
            inner = f"{path}.{field.encode_name}"
            yield f"field {inner}"
            yield from fields(get_type_hints(kind)[field.name], inner, {*seen, kind})


def parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"python {name}({parameter.name})"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"python {name}({parameter.name}) at {position}"
        if parameter.default is not parameter.empty:
            yield f"python {name}({parameter.name}) optional"


def python_names():
    public = {name: getattr(rotscope, name) for name in rotscope.__all__}
    for name, thing in (public | {"testing.assert_no_rot": rotscope.testing.assert_no_rot}).items():
        yield f"python {name}"
        if inspect.isfunction(thing):
            yield from parameters(name, thing)
            continue
        if dataclasses.is_dataclass(thing):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(thing))
        for member, value in vars(thing).items():
            if member[0] != "_":
                yield f"python {name}.{member}"
            if inspect.isfunction(value) and (member[0] != "_" or member == "__init__"):
                yield from parameters(f"{name}.{member}", value)


def interface():
    own = (kind for kind in vars(responses).values() if inspect.isclass(kind))
    answers = [
        report.Report,
        FleetView,
        TurnView,
        *(k for k in own if k.__module__ == responses.__name__),
    ]
    return {
        *commands(),
        *routes(),
        *python_names(),
        *(f"setting {name}" for name in settings.names()),
        *(
            line
            for kind in answers
            for line in fields(kind, RECORDED_AS.get(kind.__name__, kind.__name__), set())
        ),
    }


if __name__ == "__main__":
    print(*sorted(interface()), sep="\n")
