"""Run a tool of the project in its own environment, which is set up on first use.

python3 dev.py suite compare models/absences.toml
python3 dev.py pytest -n auto
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / f".venv-{sys.version_info.major}.{sys.version_info.minor}"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {"suite": "", "pytest": "[test]"}


def set_up(extras: str) -> None:
    project, stamp = (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing into {ENVIRONMENT.name}; this takes a minute or two.", file=sys.stderr)
    if not TOOLS.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    install = [TOOLS / "python", "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
    done = subprocess.run(install, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    stamp.write_bytes(project)


if __name__ == "__main__":
    if sys.version_info < (3, 14):  # noqa: UP036
        sys.exit("likelihood-suite needs Python 3.14 or later.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    tool, *arguments = sys.argv[1:]
    set_up(EXTRAS.get(tool, "[test,lint]"))
    sys.exit(subprocess.run([TOOLS / tool, *arguments]).returncode)
