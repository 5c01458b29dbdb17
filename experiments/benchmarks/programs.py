"""Running the programs that the benchmarks compare."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
REVDARTS = Path(os.environ.get("REVDARTS", HERE.parents[1] / "build" / "revdarts"))

Figures = dict[str, Any]


def output_of(*words: object, **environment: str) -> str:
    """Programs of the peer's own environment come first on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [str(word) for word in words]
    result = subprocess.run(command, env={**os.environ, "PATH": path, **environment}, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr[-2000:]}")
    return result.stdout


def figures_of(*words: object) -> Figures:
    """The JSON on the last line that the program prints."""
    figures: Figures = json.loads(output_of(*words).splitlines()[-1])
    return figures
