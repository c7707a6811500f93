"""Set netgain up in .venv, then run its demo, its tests or its static checks. Needs only Python and pip.

python tasks.py demo | test | lint [further arguments]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
TASKS = {
    "demo": (".", [["netgain", "demo"]]),
    "test": (".[test]", [["pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"]]),
    "lint": (".[test]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
}


def run(tool: str, *arguments: str) -> None:
    if status := subprocess.call([str(TOOLS / tool), *arguments], cwd=ROOT):
        sys.exit(status)


def install(target: str) -> None:
    """Only if the requirements have changed since the last time."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    receipt = TOOLS.parent / hashlib.sha256(wanted + target.encode()).hexdigest()[:16]
    if not receipt.exists():
        print(f"Installing {target} into {TOOLS.parent} ...", file=sys.stderr)
        venv.create(TOOLS.parent, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", target)
        receipt.touch()


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("netgain needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    target, commands = TASKS[sys.argv[1]]
    install(target)
    for command in commands:
        run(*command, *sys.argv[2:])
