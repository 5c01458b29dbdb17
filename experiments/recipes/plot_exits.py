"""Tabulates and plots what early_exit.sh has trained, on the test pairs. It times: leave the machine alone."""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

REVDARTS = os.environ.get("REVDARTS", Path(__file__).parents[2] / "build" / "revdarts")
RULES = ["geometric", "multinomial", "sequence", "confidence"]
THRESHOLDS = [0.1, 0.25, 0.4, 0.6, 0.8]
PLAIN_LAYERS = {"plain-1": 1, "plain-2": 2, "plain-6": 6}


class Case(NamedTuple):
    model: str
    rule: str = "none"
    threshold: float | None = None  # the tuned one, if there is none


class Point(NamedTuple):
    mean_exit: float
    milliseconds: float
    bleu: float


def evaluate(options: argparse.Namespace, case: Case, *flags: object) -> dict[str, float]:
    words = [REVDARTS, "evaluate", options.runs / case.model, "--data", options.data, "--split", "test", "--json"]
    words += ["--exit", case.rule, *flags] + ([] if case.threshold is None else ["--exit-threshold", case.threshold])
    figures: dict[str, float] = json.loads(subprocess.check_output(list(map(str, words))))
    return {"mean_exit": PLAIN_LAYERS.get(case.model, 0)} | figures


def time_greedy(options: argparse.Namespace, cases: list[Case]) -> dict[Case, Point]:
    """The cases take turns, so that a slow minute is not one case's alone."""
    rounds = [[evaluate(options, case, "--beam", 1, "--speed") for case in cases] for _ in range(options.rounds)]
    points = {}
    for case, *runs in zip(cases, *rounds, strict=True):
        speed = statistics.median(run["sentences_per_second"] for run in runs)
        points[case] = Point(runs[0]["mean_exit"], 1000 / speed, runs[0]["bleu"])
    return points


def print_table(options: argparse.Namespace, points: dict[Case, Point]) -> None:
    print("| model | rule | beam 5: mean exit | BLEU | greedy: mean exit | BLEU | speed |\n|---|---|" + "--:|" * 5)
    full = points[Case(options.model)]
    for case, greedy in points.items():
        beam = evaluate(options, case)
        print(
            f"| {case.model} | {case.rule} | {beam['mean_exit']:.2f} | {beam['bleu']:.2f} | {greedy.mean_exit:.2f} "
            f"| {greedy.bleu:.2f} | {full.milliseconds / greedy.milliseconds:.2f} |"
        )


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
    parser.add_argument("--model", default="preset", help="which of its models with exits")
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    tuned = [Case(options.model, rule) for rule in ["none", *RULES]] + [Case(model) for model in PLAIN_LAYERS]
    curves = {rule: [Case(options.model, rule, threshold) for threshold in THRESHOLDS] for rule in RULES}
    points = time_greedy(options, tuned + [case for cases in curves.values() for case in cases])
    print_table(options, {case: points[case] for case in tuned})
    marks = {"every layer": points[Case(options.model)]} | {model: points[Case(model)] for model in PLAIN_LAYERS}
    plot({rule: [points[case] for case in cases] for rule, cases in curves.items()}, marks, options.out)


if __name__ == "__main__":
    main()
