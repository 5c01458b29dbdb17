"""Time and memory of `prepare` on generated text of WMT14's size, and how soon training on it starts."""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from programs import REVDARTS

LETTERS = "eeeennniiissrrraaatttdhhuullccggmoobwfkzpvüäöjyxq"
WORDS = 1_000_000
PHRASES = 1_000_000


def write_text(path: Path, lines: int, seed: int) -> None:
    """Lines of 25 words on average. The words follow Zipf's law, and the frequent ones are short."""
    draw = random.Random(seed)
    words = ["".join(draw.choices(LETTERS, k=2 + rank.bit_length() // 3)) for rank in range(WORDS)]
    shares = list(itertools.accumulate(1 / rank for rank in range(1, WORDS + 1)))
    phrases = [" ".join(draw.choices(words, cum_weights=shares, k=5)) for _ in range(PHRASES)]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(" ".join(draw.choices(phrases, k=1 + line % 9)) + ".\n" for line in range(lines))


def measure(*words: object) -> dict[str, float]:
    started = time.monotonic()
    process = subprocess.Popen([REVDARTS, *map(str, words)])
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"revdarts {words[0]} failed")
    return {"seconds": round(time.monotonic() - started, 1), "peak_mib": usage.ru_maxrss // 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[1_125_000, 4_500_000])
    figures = {}
    for pairs in parser.parse_args().pairs:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            sides = [folder / "source", folder / "target"]
            # In processes of their own: a child's peak memory starts at its parent's.
            with ProcessPoolExecutor() as pool:
                list(pool.map(write_text, sides, [pairs] * 2, range(2)))
            corpus = folder / "corpus.h5"
            one_step = ["--data", corpus, "--max-time", "1e-9"]
            figures[pairs] = {
                "text_mib": sum(side.stat().st_size for side in sides) >> 20,
                "prepare": measure("prepare", "--train", *sides, "--vocabulary-size", 32000, "--out", corpus),
                "search": measure("search", *one_step, "--out", folder / "search"),
                "retrain": measure("retrain", *one_step, "--genotype", "transformer", "--out", folder / "retrain"),
            }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
