"""Where the settings file is. Apart from `settings`, which takes long to import."""

from __future__ import annotations

import os
from pathlib import Path

from platformdirs import user_config_path

FILE_NAME = "rotscope.toml"
PATH_VARIABLE = "ROTSCOPE_CONFIG"


def find() -> Path | None:
    if named := os.environ.get(PATH_VARIABLE):
        return Path(named).expanduser()
    places = (Path(FILE_NAME), user_config_path("rotscope") / FILE_NAME)
    return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113
