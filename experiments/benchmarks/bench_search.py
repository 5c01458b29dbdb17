"""A search step of revdarts beside PyTorch's, in alternating runs. Other options, such as --width, go to both."""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from programs import HERE, REVDARTS, Figures, figures_of

PAPER_SIZE = ["--width", "960", "--embedding", "256", "--layers", "6", "--vocabulary", "32000", "--sentences", "156"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precisions", nargs="+", default=["bf16", "fp32"])
    parser.add_argument(
        "--modes", nargs="+", default=["store", "checkpoint", "reconstruct"], help="the peer's --backprop"
    )
    parser.add_argument("--paper", action="store_true", help="at the paper's size; needs 16 GiB of memory")
    parser.add_argument("--peer", type=Path, default=HERE / "supernet.py", help="another script with the same flags")
    options, shared = parser.parse_known_args()
    shared += PAPER_SIZE if options.paper else []

    runs: dict[tuple[str, str, str], list[Figures]] = defaultdict(list)
    for _ in range(options.rounds):
        for precision in options.precisions:
            programs = [("revdarts", "reconstruct", [REVDARTS, "bench", "search"])]
            programs += [("pytorch", mode, [sys.executable, options.peer]) for mode in options.modes]
            for name, mode, words in programs:
                figures = figures_of(*words, "--backprop", mode, "--precision", precision, *shared)
                runs[name, precision, mode].append(figures)
                print(f"{name} {precision} {mode}: {figures['step_seconds']:.3f} s", file=sys.stderr)
    if len({figures["parameters"] for all_rounds in runs.values() for figures in all_rounds}) != 1:
        print("The models differ in their parameter counts.", file=sys.stderr)

    seconds = {key: statistics.median(run["step_seconds"] for run in rounds) for key, rounds in runs.items()}
    peaks = {key: max(run.get("peak_gpu_mib") or run["peak_rss_mib"] for run in rounds) for key, rounds in runs.items()}
    for key in runs:
        print(f"{' '.join(key):<28}{seconds[key]:9.3f} s{peaks[key]:8} MiB")

    ratios = {}
    for precision in options.precisions:
        ours = ("revdarts", precision, "reconstruct")
        # Our bf16 races the peer at whichever precision suits it better.
        rivals = [key for key in runs if key[0] == "pytorch" and precision in ("bf16", key[1])]
        ratios[f"{precision}_speed_ratio"] = round(min(seconds[key] for key in rivals) / seconds[ours], 2)
        if "store" in options.modes:
            ratios[f"{precision}_memory_ratio"] = round(peaks[ours] / peaks["pytorch", precision, "store"], 3)
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
