"""Prints each dependency in pyproject.toml, and in the given extras, that is not installed."""

import importlib.metadata
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]
extras = (name for extra in sys.argv[1:] for name in project["optional-dependencies"][extra])
for name in dict.fromkeys([*project["dependencies"], *extras]):
    if not any(importlib.metadata.distributions(name=name)):
        print(name)
