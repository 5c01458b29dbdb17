"""One epoch of a small Transformer in revdarts and in fairseq: the same model, tokens and batch shapes."""

import argparse
import itertools
import json
import re
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import h5py
from programs import HERE, REVDARTS, figures_of, output_of

SPECIAL_TOKENS = 4
OURS = """
model { width: 128 embedding: 128 heads: 4 ffn_ratio: 2 }
retrain { layers: 4 training { epochs: 1 dropout: 0.2 rate: 0.001 warmup: 100 decay: INVERSE_SQRT } }
"""
THEIRS = """
--cpu --arch transformer --share-all-embeddings --dropout 0.2 --max-tokens 2048 --required-batch-size-multiple 1
--criterion label_smoothed_cross_entropy --label-smoothing 0.1 --optimizer adam --adam-betas (0.9,0.98) --clip-norm 1
--lr 0.001 --lr-scheduler inverse_sqrt --warmup-updates 100 --max-epoch 1 --disable-validation --no-save
--valid-subset train --num-workers 0 --log-format json --log-interval 1000000
""" + " ".join(
    f"--{stack}-layers 4 --{stack}-embed-dim 128 --{stack}-ffn-embed-dim 256 --{stack}-attention-heads 4 "
    f"--{stack}-normalize-before"
    for stack in ("encoder", "decoder")
)


@dataclass(frozen=True)
class Epoch:
    seconds: float
    steps: int
    parameters: int


def binarize(corpus: Path, folder: Path) -> None:
    """Gives fairseq the corpus's token numbers as words."""
    with h5py.File(corpus) as file:
        for side in ("source", "target"):
            tokens, offsets = file[f"train/{side}/tokens"][:], file[f"train/{side}/offsets"][:]
            lines = (" ".join(map(str, tokens[start:end])) + "\n" for start, end in itertools.pairwise(offsets))
            (folder / f"train.{side}").write_text("".join(lines))
    size = figures_of(REVDARTS, "inspect", corpus, "--json")["vocabulary"]
    (folder / "words").write_text("".join(f"{token} 1\n" for token in range(SPECIAL_TOKENS, size)))
    files = ["--trainpref", folder / "train", "--srcdict", folder / "words", "--destdir", folder / "binary"]
    output_of("fairseq-preprocess", "-s", "source", "-t", "target", "--joined-dictionary", *files)


def our_epoch(corpus: Path, precision: str, threads: int) -> Epoch:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "settings").write_text(OURS)
        options = ["--config", folder / "settings", "--precision", precision, "--threads", threads]
        output_of(REVDARTS, "retrain", "--data", corpus, "--genotype", "transformer", "--out", folder / "run", *options)
        last = json.loads((folder / "run" / "metrics.jsonl").read_text().splitlines()[-1])
        # Ours includes a validation and saving the models; fairseq's is its training steps alone.
        return Epoch(
            last["seconds"], last["step"], figures_of(REVDARTS, "inspect", folder / "run", "--json")["parameters"]
        )


def their_epoch(folder: Path, threads: int) -> Epoch:
    """In fp32: fairseq's bf16 is for TPUs."""
    words = [sys.executable, HERE / "fairseq_train.py", folder / "binary", "--save-dir", folder, *THEIRS.split()]
    output_of(*words, "--log-file", folder / "log", OMP_NUM_THREADS=str(threads))
    log = (folder / "log").read_text()
    summary = json.loads(re.findall(r"\{.*train_train_wall.*\}", log)[-1])
    parameters = re.findall(r"num. shared model params: ([\d,]+)", log)[0]
    return Epoch(
        float(summary["train_train_wall"]), int(summary["train_num_updates"]), int(parameters.replace(",", ""))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a corpus from `revdarts prepare`")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--precisions", nargs="+", default=["bf16", "fp32"])
    options = parser.parse_args()

    runs: dict[tuple[str, str], list[Epoch]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        binarize(options.data, Path(name))
        for _ in range(options.rounds):
            for precision in options.precisions:
                runs["revdarts", precision].append(our_epoch(options.data, precision, options.threads))
            runs["fairseq", "fp32"].append(their_epoch(Path(name), options.threads))
    if len({(epoch.steps, epoch.parameters) for epochs in runs.values() for epoch in epochs}) != 1:
        sys.exit(f"The runs differ in their steps or parameters: {dict(runs)}")

    seconds = {key: statistics.median(epoch.seconds for epoch in epochs) for key, epochs in runs.items()}
    for key, (epoch, *_) in runs.items():
        print(f"{' '.join(key):<16}{seconds[key]:8.1f} s for {epoch.steps} steps, {epoch.parameters} parameters")
    theirs = seconds["fairseq", "fp32"]
    print(json.dumps({f"{p}_speed_ratio": round(theirs / seconds["revdarts", p], 2) for p in options.precisions}))


if __name__ == "__main__":
    main()
