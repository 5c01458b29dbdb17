import json
import os
import random
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("REVDARTS", str(ROOT / "build" / "revdarts"))
WORDS = {"one": "eins", "two": "zwei", "three": "drei", "four": "vier", "five": "fünf", "six": "sechs"}

TINY = """
model { width: 24 embedding: 16 heads: 2 }
search { training { batch_tokens: 256 log_every: 2 } }
retrain { layers: 2 training { batch_tokens: 256 log_every: 2 } }
"""


def command(*words):
    return [PROGRAM, *map(str, words)]


def revdarts(*words, stdin="", status=0, **options):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    result = subprocess.run(command(*words), input=data, capture_output=True, timeout=600, check=False, **options)
    result.out, result.err = result.stdout.decode(), result.stderr.decode()
    assert result.returncode == status, result.err
    return result


def inspect(path):
    return json.loads(revdarts("inspect", path, "--json").out)


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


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
