"""What a release offered still exists. Its stores are opened in collector/store/test_format.py."""

from pathlib import Path

import pytest

from support.interface import interface

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.txt"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_commands_routes_fields_settings_and_python_names_remain(release):
    offered = set(release.read_text("utf-8").splitlines())
    kinds = {line.split()[0] for line in offered}
    assert kinds == {"command", "route", "field", "setting", "python"}
    assert sorted(offered - interface()) == []
