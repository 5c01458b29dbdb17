"""Peak memory of a search step against width and against depth, with stored and with reconstructed activations."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from programs import REVDARTS, figures_of

SWEEPS = {"width": [192, 384, 576, 768, 960], "layers": [4, 10, 20, 40]}
MODES = {"store": "stored", "reconstruct": "reconstructed"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="an .svg or .png to draw")
    plot: Path | None = parser.parse_args().plot

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    beyond_weights = {}
    for axes, (flag, sizes) in zip(figure.subplots(1, 2), SWEEPS.items(), strict=True):
        for mode, label in MODES.items():
            runs = [
                figures_of(REVDARTS, "bench", "search", "--steps", 1, "--backprop", mode, f"--{flag}", size)
                for size in sizes
            ]
            peaks = [run["peak_rss_mib"] for run in runs]
            weights = [run["weights_grads_adam_mib"] + run["packed_weights_mib"] for run in runs]
            axes.plot(sizes, peaks, "o-", label=label)
            for size, peak, fixed, run in zip(sizes, peaks, weights, runs, strict=True):
                beyond_weights[mode, flag, size] = peak - fixed
                sizes_text = f"{peak:6} MiB, {peak - fixed:5} beyond the weights, {run['expected_mib']:6} expected"
                print(f"{flag} {size:4} {label:<14}{sizes_text}")
        axes.plot(sizes, weights, "--", color="grey", label="weights and optimiser")
        axes.set(xlabel=flag, ylabel="peak resident memory, MiB", xticks=sizes, ylim=(0, None))
        axes.legend(frameon=False)
    if plot:
        figure.savefig(plot)
    by_depth = [beyond_weights["reconstruct", "layers", layers] for layers in SWEEPS["layers"]]
    print(json.dumps({"growth_with_depth": round(max(by_depth) / min(by_depth), 3)}))


if __name__ == "__main__":
    main()
