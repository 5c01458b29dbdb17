import json
import os
import random
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("REVDARTS", str(ROOT / "build" / "revdarts"))
WORDS = {"one": "eins", "two": "zwei", "three": "drei", "four": "vier", "five": "fünf", "six": "sechs"}

TINY = """
model { width: 24 embedding: 16 heads: 2 }
search { training { batch_tokens: 256 log_every: 2 } }
retrain { layers: 2 training { rate: 0.003 batch_tokens: 256 log_every: 2 } }
"""


def command(*words, ranks=None):
    launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)] if ranks else []
    return [*launcher, PROGRAM, *map(str, words)]


def revdarts(*words, stdin="", status=0, ranks=None, timeout=600, **options):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    ended = subprocess.run(
        command(*words, ranks=ranks), input=data, capture_output=True, timeout=timeout, check=False, **options
    )
    ended.out, ended.err = ended.stdout.decode(), ended.stderr.decode()
    assert ended.returncode == status, ended.err
    return ended


def inspect(path):
    return json.loads(revdarts("inspect", path, "--json").out)


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def result(run):
    """All of a run that must not depend on how it was interrupted."""
    timings = ("seconds", "tokens_per_second", "resident_mib")
    lines = [{key: value for key, value in line.items() if key not in timings} for line in metrics(run)]
    return {**inspect(run), "file": None}, lines


def start(full_command, run, lines):
    """Returns the process once it has written that many lines of metrics."""
    process = subprocess.Popen([*full_command, "--out", run], stderr=subprocess.PIPE, text=True)
    file = run / "metrics.jsonl"
    while not file.exists() or file.read_text().count("\n") < lines:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    return process


def write_pairs(stem, pairs):
    paths = [stem.with_suffix(".source"), stem.with_suffix(".target")]
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return paths


def number_pairs(count, seed, longest=6):
    draw = random.Random(seed)
    sources = [draw.choices(list(WORDS), k=draw.randint(1, longest)) for _ in range(count)]
    return [(" ".join(words), " ".join(WORDS[word] for word in words)) for words in sources]


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared files é")


@pytest.fixture(scope="session")
def tiny(shared):
    (shared / "tiny.txtpb").write_text(TINY)
    return ["--config", shared / "tiny.txtpb"]


@pytest.fixture(scope="session")
def texts(shared):
    train, test = write_pairs(shared / "train", number_pairs(400, 1)), write_pairs(shared / "test", number_pairs(30, 2))
    return ["--train", *train, "--test", *test]


@pytest.fixture(scope="session")
def corpus(shared, texts):
    revdarts("prepare", *texts, "--out", shared / "corpus.h5")
    return shared / "corpus.h5"


@pytest.fixture(scope="session")
def search(corpus, tiny):
    return ["search", "--data", corpus, *tiny]


@pytest.fixture(scope="session")
def retrain(corpus, tiny):
    return ["retrain", "--data", corpus, *tiny]


@pytest.fixture(scope="session")
def model(shared, retrain):
    """A Transformer that has learned the numbers."""
    options = ["--width", 48, "--steps", 300, "--set", "retrain.training.dropout=0"]
    revdarts(*retrain, "--genotype", "transformer", *options, "--out", shared / "model")
    return shared / "model"
