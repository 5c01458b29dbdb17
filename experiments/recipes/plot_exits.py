"""Tabulates and plots what early_exit.sh has trained, on the test pairs. It times: leave the machine alone."""

import argparse
import json
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

REVDARTS = os.environ.get("REVDARTS", Path(__file__).parents[2] / "build" / "revdarts")
RULES = ["geometric", "multinomial", "sequence", "confidence"]
THRESHOLDS = [0.1, 0.3, 0.5, 0.7, 0.9, 0.97]
PLAIN_LAYERS = [1, 2, 6]


@dataclass
class Point:
    bleu: float
    mean_exit: float
    milliseconds: float


def evaluate(options: argparse.Namespace, model: str, *flags: object) -> dict[str, float]:
    words = [REVDARTS, "evaluate", options.runs / model, "--data", options.data, "--split", "test", "--json", *flags]
    figures: dict[str, float] = json.loads(subprocess.check_output(list(map(str, words))))
    return figures


def greedy(options: argparse.Namespace, model: str, *flags: object) -> Point:
    rounds = [evaluate(options, model, "--beam", 1, "--speed", *flags) for _ in range(options.rounds)]
    speed = statistics.median(figures["sentences_per_second"] for figures in rounds)
    return Point(rounds[0]["bleu"], rounds[0].get("mean_exit", 0), 1000 / speed)


def print_row(options: argparse.Namespace, model: str, rule: str) -> Point:
    point, beam = greedy(options, model, "--exit", rule), evaluate(options, model, "--exit", rule)
    point.mean_exit = point.mean_exit or int(model.removeprefix("plain-"))
    depth = beam.get("mean_exit", point.mean_exit)
    print(f"| {model} | {rule} | {depth:.2f} | {beam['bleu']:.1f} | {point.bleu:.1f} | {point.milliseconds:.2f} |")
    return point


def plot(curves: dict[str, list[Point]], marks: dict[str, Point], file: Path) -> None:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    labels = {"mean_exit": "mean exit, in decoder layers", "milliseconds": "milliseconds for a sentence"}
    for axes, (name, label) in zip(figure.subplots(1, 2, sharey=True), labels.items(), strict=True):
        for rule, points in curves.items():
            axes.plot([getattr(point, name) for point in points], [point.bleu for point in points], ".-", label=rule)
        for (model, point), marker in zip(marks.items(), "*s^D", strict=True):
            axes.plot(getattr(point, name), point.bleu, marker, color="black", label=model)
        axes.set(xlabel=label)
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="greedy test BLEU")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the corpus")
    parser.add_argument("runs", type=Path, help="the OUT of early_exit.sh")
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    print("| model | rule | mean exit | BLEU | greedy BLEU | greedy ms |\n|---|---|--:|--:|--:|--:|")
    marks = {"every layer": print_row(options, "likelihood", "none")}
    for rule in RULES:
        print_row(options, "likelihood", rule)
    for model in ("correctness", "mixed"):
        for rule in ("none", "geometric"):
            print_row(options, model, rule)
    marks |= {f"plain, {layers}": print_row(options, f"plain-{layers}", "none") for layers in PLAIN_LAYERS}
    curves = {
        rule: [greedy(options, "likelihood", "--exit", rule, "--exit-threshold", threshold) for threshold in THRESHOLDS]
        for rule in RULES
    }
    plot(curves, marks, options.out)


if __name__ == "__main__":
    main()
