"""Prints pip constraints that pin each dependency to the lowest version in pyproject.toml."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["plot"]:
    if ">=" not in requirement:
        raise SystemExit(f"pyproject.toml gives no lowest version for {requirement}.")
    print(requirement.replace(">=", "=="))
