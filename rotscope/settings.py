"""Find, read and check the settings file."""

from __future__ import annotations

import difflib
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from platformdirs import user_config_path
from pydantic import BaseModel, ValidationError

from rotscope.settings_file import FILE_NAME, find
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.errors import RotscopeError
from rotscope_collector.settings import ServerSettings

MAX_BYTES = 1 << 20

Config = str | os.PathLike[str] | Mapping[str, Any] | None
Location = tuple[int | str, ...]


@dataclass(frozen=True, slots=True)
class Settings:
    analysis: AnalysisSettings = field(default_factory=AnalysisSettings)
    server: ServerSettings = field(default_factory=ServerSettings)
    path: Path | None = None  # the file that they came from


class _SettingsTables(AnalysisSettings):
    """The tables of the file."""

    server: ServerSettings = ServerSettings()


def load(path: str | os.PathLike[str] | None = None) -> Settings:
    """Read the given file, else the first that `find` finds, else give the defaults."""
    file = Path(path) if path is not None else find()
    if file is None:
        return Settings()
    loaded = parse(_read(file), file)
    if loaded.analysis.judge.command and _is_untrusted(file):
        raise RotscopeError(
            f"{file}: judge.command cannot be set in the working folder's {FILE_NAME}, which may"
            f" be someone else's: set it in {user_config_path('rotscope') / FILE_NAME}"
        )
    return loaded


def _is_untrusted(file: Path) -> bool:
    """True for the working folder's file, however it was named, unless that is the user's own."""
    here, own = Path.cwd() / FILE_NAME, user_config_path("rotscope").resolve() / FILE_NAME
    return here != own and here.exists() and here.samefile(file)


def resolve(config: Config) -> Settings:
    """The Python API's `config`: a file, or its tables."""
    return parse(config) if isinstance(config, Mapping) else load(config)


def parse(tables: Mapping[str, Any], path: Path | None = None) -> Settings:
    """Check settings that are laid out as in the file."""
    try:
        checked = _SettingsTables.model_validate(tables)
    except ValidationError as error:
        problems = [_explain(item["type"], item["loc"], item["msg"]) for item in error.errors()]
        # The cause would quote the values, and one of them may be a secret.
        raise RotscopeError(f"{path or 'settings'}: {'; '.join(problems)}") from None
    analysis = {name: getattr(checked, name) for name in AnalysisSettings.model_fields}
    return Settings(AnalysisSettings(**analysis), checked.server, path)


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RotscopeError(f"{path}: cannot read the settings: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise RotscopeError(f"{path}: a settings file may hold at most 1 MiB")
    from rotscope_collector.readers.decoding import to_utf8  # loads every reader

    warnings: list[str] = []
    text = to_utf8(data, warnings).decode()
    if warnings:
        raise RotscopeError(f"{path}: the settings must be saved as UTF-8")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise RotscopeError(f"{path}: not valid TOML: {error}") from None


def _explain(kind: str, location: Location, message: str) -> str:
    if kind == "extra_forbidden":
        return f"unknown setting '{_dotted(location)}' ({_suggest(location)})"
    if kind in ("tuple_type", "list_type"):
        message = "should be a list, in square brackets"
    elif kind in ("model_type", "dict_type"):
        message = "should be a table"
    return f"{_dotted(location)}: {message.removeprefix('Value error, ').removeprefix('Input ')}"


def _suggest(location: Location) -> str:
    """Name the near setting in the same table, else the table that a stray one belongs in."""
    *table, name = location
    model: type[BaseModel] = _SettingsTables
    for step in table:
        if step in model.model_fields:
            model = _table_of(model.model_fields[str(step)].annotation) or model
    dotted_names = {dotted.rpartition(".")[2]: dotted for dotted in names()}
    if near := difflib.get_close_matches(str(name), model.model_fields, n=1):
        return f"did you mean '{_dotted((*table, near[0]))}'?"
    if near := difflib.get_close_matches(str(name), dotted_names, n=1, cutoff=0.8):
        return f"did you mean '{dotted_names[near[0]]}'?"
    return f"the choices are {', '.join(model.model_fields)}"


def names(model: type[BaseModel] = _SettingsTables) -> Iterator[str]:
    """The dotted name of every setting that takes a value."""
    for name, info in model.model_fields.items():
        if table := _table_of(info.annotation):
            yield from (f"{name}.{inner}" for inner in names(table))
        else:
            yield name


def _table_of(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds, alone or in a list or mapping."""
    if inner := get_args(annotation):
        return next(filter(None, map(_table_of, inner)), None)
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation if is_model else None


def _dotted(location: Location) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")
