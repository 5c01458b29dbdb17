"""Plots BLEU against size for each genotype, from the comparison.csv of `revdarts compare`. Needs matplotlib."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--out", required=True, type=Path)
    options = parser.parse_args()
    rows = [row for table in options.tables for row in csv.DictReader(table.read_text(encoding="utf-8").splitlines())]
    if len({(row["corpus"], row["split"]) for row in rows}) != 1:
        parser.error("the tables must be on the same pairs of one corpus")
    points = defaultdict(list)
    for row in rows:
        points[row["genotype"]].append((float(row["parameters"]) / 1e6, float(row["bleu"])))

    figure = Figure(figsize=(5, 3.2), layout="constrained")
    axes = figure.subplots()
    for genotype, own in points.items():
        axes.plot(*zip(*sorted(own), strict=True), marker="o", label=genotype)
    axes.set(xlabel="million parameters, embeddings included", ylabel=f"{rows[0]['split']} BLEU")
    axes.grid(alpha=0.3)
    for label in axes.legend().get_texts():
        label.set_parse_math(False)
    figure.savefig(options.out)


if __name__ == "__main__":
    main()
