"""Set netgain up in .venv, then run its demo, its tests or its static checks. Needs only Python and pip.

python tasks.py demo | test | lint | lowest | newest [further arguments]

`lowest` runs the tests in .venv-lowest, on the lowest version of each dependency that pyproject.toml allows. That takes
Python 3.11 or 3.12. `newest` runs them in .venv-newest, for trying a later Python beside .venv.
"""

import hashlib
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROJECT = (ROOT / "pyproject.toml").read_text()
TESTED = (ROOT / "constraints.txt").read_text()
PYTEST = ["pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"]


def lowest() -> str:
    """Each lower bound as a pin. Test tools stay at their tested versions."""
    bounds = dict(re.findall(r'"([\w-]+)(?:\[\w+\])?>=([\d.]+)"', PROJECT))
    bounds["xgboost-cpu"] = bounds["xgboost"]
    bounds["numpy"] += ".*"  # the tests' pandas needs a later patch release
    tools = {name: pin for name, pin in re.findall(r"(?m)^(\S+)==(\S+)", TESTED) if f'"{name}",' in PROJECT}
    return "".join(f"{name}=={version}\n" for name, version in (tools | bounds).items())


# The folder, what to install there, at which versions, and what to run.
TASKS = {
    "demo": (".venv", ".", TESTED, [["netgain", "demo"]]),
    "test": (".venv", ".[test,lint]", TESTED, [PYTEST]),
    "lint": (
        ".venv",
        ".[test,lint]",
        TESTED,
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    ),
    "lowest": (".venv-lowest", ".[test]", lowest(), [PYTEST]),
    "newest": (".venv-newest", ".[test]", TESTED, [PYTEST]),
}


def run(folder: Path, tool: str, *arguments: str) -> None:
    program = folder / ("Scripts" if os.name == "nt" else "bin") / tool
    if status := subprocess.call([str(program), *arguments], cwd=ROOT):
        sys.exit(status)


def install(folder: Path, target: str, versions: str) -> None:
    """Only if the requirements have changed since the last time."""
    receipt = folder / hashlib.sha256((PROJECT + versions + target).encode()).hexdigest()[:16]
    if not receipt.exists():
        print(f"Installing {target} into {folder} ...", file=sys.stderr)
        venv.create(folder, with_pip=True)
        (pins := folder / "constraints.txt").write_text(versions)
        run(folder, "python", "-m", "pip", "install", "--quiet", "-c", str(pins), "-e", target)
        receipt.touch()


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("netgain needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    name, target, versions, commands = TASKS[sys.argv[1]]
    install(ROOT / name, target, versions)
    for command in commands:
        run(ROOT / name, *command, *sys.argv[2:])
