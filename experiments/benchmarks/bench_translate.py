"""One trained Transformer in revdarts and in CTranslate2, from text to text, each at its best settings."""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import ctranslate2
import h5py
from programs import REVDARTS, output_of
from sentencepiece import SentencePieceProcessor
from to_ctranslate2 import convert

Engine = Callable[[list[str]], list[str]]

SMALL = "model { width: 128 ffn_ratio: 2 } retrain { training { epochs: 4 dropout: 0.1 } }"
BASE = "model { width: 512 embedding: 512 heads: 8 } retrain { layers: 6 training { steps: 1 batch_tokens: 64 } }"
FORCED_LENGTH = 16


def lengths(base: bool) -> tuple[int, int]:
    """The fewest and the most tokens in a translation."""
    return (FORCED_LENGTH, FORCED_LENGTH) if base else (1, 80)


@contextmanager
def our_engine(model: Path, options: argparse.Namespace, beam: int, batch_tokens: int) -> Iterator[Engine]:
    least, most = lengths(options.base)
    settings = [f"batch_tokens={batch_tokens}", f"min_length={least}", f"max_length={most}"]
    words = [REVDARTS, "translate", model, "--beam", beam, "--threads", options.threads]
    words += [word for setting in settings for word in ("--set", f"decoding.{setting}")]
    pipes = subprocess.PIPE
    with subprocess.Popen(list(map(str, words)), stdin=pipes, stdout=pipes, stderr=subprocess.DEVNULL) as process:

        def send(lines: list[str]) -> None:
            assert process.stdin
            process.stdin.write("".join(line + "\n" for line in lines).encode())
            process.stdin.flush()

        def translate(lines: list[str]) -> list[str]:
            assert process.stdout
            # More than a pipe holds must be sent while the answers are read.
            send(lines) if len(lines) == 1 else threading.Thread(target=send, args=[lines]).start()
            return [process.stdout.readline().decode()[:-1] for _ in lines]

        yield translate


def their_engine(
    translator: ctranslate2.Translator, pieces: SentencePieceProcessor, base: bool, beam: int, batch_tokens: int
) -> Engine:
    least, most = lengths(base)

    def translate(lines: list[str]) -> list[str]:
        results = translator.translate_batch(
            pieces.encode(lines, out_type=str, num_threads=1),
            max_batch_size=batch_tokens,
            batch_type="tokens",
            beam_size=beam,
            min_decoding_length=least,
            max_decoding_length=most,
        )
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate


class Contest:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        model = options.model or self.train()
        self.models = {"fp32": model, "int8": folder / "int8"}
        quick = ["--beam", 1, "--set", "decoding.max_length=1"]
        output_of(REVDARTS, "compress", model, "--data", options.data, "--int8", "--out", folder / "int8", *quick)
        file = model / "model.h5" if model.is_dir() else model
        self.pieces = SentencePieceProcessor(model_proto=convert(file, folder / "theirs"))
        with h5py.File(options.data) as corpus:
            tokens, offsets = corpus["test/source/tokens"][:], corpus["test/source/offsets"][:]
        sources = [tokens[start:end].tolist() for start, end in itertools.pairwise(offsets)]
        self.lines: list[str] = self.pieces.decode(sources[: options.sentences])

    def train(self) -> Path:
        (self.folder / "settings").write_text(BASE if self.options.base else SMALL)
        words = ["--data", self.options.data, "--config", self.folder / "settings", "--out", self.folder / "model"]
        output_of(REVDARTS, "retrain", "--genotype", "transformer", *words)
        return self.folder / "model"

    def speed(self, engine: Engine, singly: bool) -> float:
        """In target tokens a second. An untrained model's text would not cut into the same pieces again."""
        start = time.perf_counter()
        lines = [engine([line])[0] for line in self.lines[::5]] if singly else engine(self.lines)
        seconds = time.perf_counter() - start
        return (FORCED_LENGTH * len(lines) if self.options.base else sum(map(len, self.pieces.encode(lines)))) / seconds

    def theirs(self, precision: str, workers: int, threads: int) -> ctranslate2.Translator:
        compute_type = {"fp32": "float32", "int8": "int8"}[precision]
        folder = str(self.folder / "theirs")
        return ctranslate2.Translator(folder, compute_type=compute_type, inter_threads=workers, intra_threads=threads)

    def race(self, precision: str, beam: int, singly: bool) -> list[float]:
        """Picks each side's fastest settings, and then times those in turn."""
        threads = self.options.threads
        sizes = [1] if singly else self.options.batch_tokens
        layouts = {(1, threads), (1 if singly else threads, 1)}
        with ExitStack() as stack:
            model = self.models[precision]
            ours = [stack.enter_context(our_engine(model, self.options, beam, size * beam)) for size in sizes]
            translators = [self.theirs(precision, *layout) for layout in layouts]
            theirs = [their_engine(one, self.pieces, self.options.base, beam, n) for one in translators for n in sizes]
            for engine in ours + theirs:
                engine(self.lines[:20])
            best = [max(side, key=lambda engine: self.speed(engine, singly)) for side in (ours, theirs)]
            rounds = [[self.speed(engine, singly) for engine in best] for _ in range(self.options.rounds)]
        return [statistics.median(side) for side in zip(*rounds, strict=True)]

    def agreement(self) -> float:
        theirs = their_engine(self.theirs("fp32", self.options.threads, 1), self.pieces, self.options.base, 1, 1024)
        with our_engine(self.models["fp32"], self.options, 1, 1024) as ours:
            return statistics.mean(a == b for a, b in zip(ours(self.lines), theirs(self.lines), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a corpus from `revdarts prepare`, with test pairs")
    parser.add_argument("--model", type=Path, help="a `transformer` trained on it; by default one is trained first")
    parser.add_argument("--base", action="store_true", help="an untrained Transformer-base, at a forced length")
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--batch-tokens", type=int, nargs="+", default=[256, 512, 1024, 2048], help="source tokens")
    parser.add_argument(
        "--modes", nargs="+", default=["beam", "greedy", "single"], choices=["beam", "greedy", "single"]
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    figures = {}
    with tempfile.TemporaryDirectory() as name:
        contest = Contest(options, Path(name))
        print(f"{'tokens a second':<20}{'revdarts':>12}{'CTranslate2':>12}")
        for mode, precision in itertools.product(options.modes, contest.models):
            ours, theirs = contest.race(precision, 1 if mode == "greedy" else 4, singly=mode == "single")
            print(f"{f'{mode}, {precision}':<20}{ours:12.0f}{theirs:12.0f}", flush=True)
            figures[f"{mode}_{precision}_ratio".removeprefix("beam_")] = round(ours / theirs, 2)
        figures["agreement"] = contest.agreement()
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
