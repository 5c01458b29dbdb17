"""Training on several ranks of one thread, beside one rank of one thread."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from programs import REVDARTS, output_of

WARM_UP = 10
STAGES = {
    "search": ["--set=search.weights_only=0", "--set=search.drop_stages=0", "--set=search.fixing=0"],
    "retrain": ["--genotype=multi30k-searched"],
}


def step_seconds(stage: str, data: Path, ranks: int, steps: int) -> float:
    """Between two lines of metrics, which leaves out the start and the validation at the end."""
    with tempfile.TemporaryDirectory() as out:
        options = [*STAGES[stage], "--set=search.selection=argmax", f"--set={stage}.training.log_every=1"]
        length = ["--steps", WARM_UP + steps + 1]
        output_of(
            "mpiexec", "-n", ranks, REVDARTS, stage, "--data", data, *options, *length, "--threads=1", "--out", out
        )
        seconds = [float(json.loads(line)["seconds"]) for line in Path(out, "metrics.jsonl").read_text().splitlines()]
    return (seconds[WARM_UP + steps - 1] - seconds[WARM_UP - 1]) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a corpus from `revdarts prepare`")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    ratios = {}
    for stage in STAGES:
        rounds = [
            [step_seconds(stage, options.data, ranks, options.steps) for ranks in (1, options.ranks)]
            for _ in range(options.rounds)
        ]
        alone, together = map(statistics.median, zip(*rounds, strict=True))
        print(f"{stage}: {alone:.3f} s a step on one rank, {together:.3f} s on {options.ranks}")
        ratios[f"{stage}_ratio"] = round(alone / together, 2)
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
