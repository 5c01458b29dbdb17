"""A Reformer's training step: beside reformer-pytorch's, as it grows, and beside our own dense attention."""

import argparse
import json
import sys

from programs import HERE, REVDARTS, Figures, figures_of


def ours(length: int, layers: int, *words: object) -> Figures:
    return figures_of(REVDARTS, "bench", "long", "--length", length, "--layers", layers, *words)


def show(name: str, figures: Figures) -> Figures:
    seconds, length = figures["step_seconds"], figures["length"]
    print(
        f"{name:<26}{length:>6} tokens{figures['layers']:>3} layers{seconds:9.2f} s"
        f"{1e6 * seconds / length:7.0f} µs a token{figures['peak_rss_mib']:6} MiB",
        flush=True,
    )
    return figures


def against_peer(steps: list[object]) -> Figures:
    own = show("revdarts", ours(16384, 6, *steps))
    # It races the peer at whichever precision suits that better.
    rivals = [
        show(
            f"reformer-pytorch {precision}",
            figures_of(sys.executable, HERE / "reformer.py", "--precision", precision, *steps),
        )
        for precision in sorted({"fp32", own["precision"]})
    ]
    return {"speed_ratio": min(rival["step_seconds"] for rival in rivals) / own["step_seconds"]}


def over_lengths(steps: list[object]) -> Figures:
    short, long = (show("revdarts", ours(length, 6, *steps)) for length in (4096, 65536))
    growth = (long["step_seconds"] / long["length"]) / (short["step_seconds"] / short["length"])
    return {"time_per_token_growth": growth, "peak_mib_at_65536": long["peak_rss_mib"]}


def over_depths(steps: list[object]) -> Figures:
    runs = [show("revdarts", ours(16384, layers, *steps)) for layers in (2, 12)]
    shallow, deep = (run["peak_rss_mib"] - run["weights_grads_adam_mib"] - run["packed_weights_mib"] for run in runs)
    return {"activation_mib_at_2_layers": shallow, "activation_mib_at_12_layers": deep}


def against_dense(steps: list[object]) -> Figures:
    overtakes = None
    for length in (256, 512, 1024, 2048, 4096, 8192):
        lsh, dense = (
            show(f"revdarts {name}", ours(length, 6, "--attention", name, *steps))["step_seconds"]
            for name in ("lsh_attention", "self_attention")
        )
        overtakes = (overtakes or length) if lsh < dense else None
    return {"overtakes_dense_at": overtakes}


def main() -> None:
    parts = {"peer": against_peer, "lengths": over_lengths, "depths": over_depths, "dense": against_dense}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--steps", type=int, default=2)
    options = parser.parse_args()
    results: Figures = {}
    for name in options.parts:
        results |= parts[name](["--steps", options.steps])
    print(json.dumps(results))


if __name__ == "__main__":
    main()
