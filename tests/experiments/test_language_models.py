"""Decoder-only language models, through the same commands."""

import csv
import json
import math
import random
import unicodedata

import pytest
from conftest import WORDS, inspect, metrics, revdarts

SMALL = ["--set", "model.chunk=8"]


def counting_text(lines, seed):
    """Each line counts upwards from a random number, so all but its first word can be foretold."""
    draw, words = random.Random(seed), list(WORDS.values())
    return "".join(" ".join(words[draw.randrange(4) :]) + "\n" for _ in range(lines))


@pytest.fixture(scope="module")
def text(shared):
    (shared / "text.txt").write_text(counting_text(400, 1), encoding="utf-8")
    return ["--train", shared / "text.txt", "--units", "characters", "--max-length", 48]


@pytest.fixture(scope="module")
def windows(shared, text):
    revdarts("prepare", *text, "--out", shared / "windows.h5")
    return shared / "windows.h5"


@pytest.fixture(scope="module")
def reformer(shared, windows, tiny):
    out = shared / "reformer"
    words = ["--genotype", "reformer", "--width", 32, "--steps", 250, "--set", "retrain.training.dropout=0"]
    revdarts("retrain", "--data", windows, *tiny, *SMALL, *words, "--set", "retrain.training.rate=0.01", "--out", out)
    return out


def test_a_reformer_learns_and_its_scores_agree(reformer, windows):
    scores = json.loads(revdarts("evaluate", reformer, "--data", windows, "--rounds", 4, "--json").out)
    assert scores["bits_per_character"] < 1
    assert "label_smoothing: 0\n" in (reformer / "config.txtpb").read_text()
    assert scores["characters"] == scores["tokens"]
    assert math.log2(scores["perplexity"]) == pytest.approx(scores["bits_per_character"])
    assert revdarts("evaluate", reformer, "--data", windows).out.startswith("bits per character")


def test_bits_per_character_count_characters_not_tokens(tiny, tmp_path):
    held_out = counting_text(10, 2)
    for name, content in (("train", counting_text(100, 1)), ("valid", held_out)):
        (tmp_path / name).write_text(content, encoding="utf-8")
    corpus, out = tmp_path / "corpus.h5", tmp_path / "model"
    revdarts(
        "prepare", "--train", tmp_path / "train", "--valid", tmp_path / "valid", "--units", "words", "--out", corpus
    )
    revdarts(
        "retrain",
        "--data",
        corpus,
        *tiny,
        "--genotype",
        "transformer",
        "--steps",
        2,
        "--precision",
        "fp32",
        "--out",
        out,
    )
    scores = json.loads(revdarts("evaluate", out, "--data", corpus, "--json").out)
    tokens = len(held_out.split()) + held_out.count("\n")
    assert (scores["characters"], scores["tokens"]) == (len(held_out), tokens)
    bits = metrics(out)[-1]["valid_loss"] * tokens / math.log(2)
    assert scores["bits_per_character"] == pytest.approx(bits / len(held_out), rel=1e-5)


def test_generate_continues_a_prompt(reformer, tmp_path):
    def generated(*words):
        return revdarts("generate", reformer, *words).out

    assert generated("--prompt", "drei vier f", "--length", 9, "--temperature", 0) == "drei vier fünf sechs\n"
    samples = [generated("--prompt", "eins ☃ ", "--length", 150, "--seed", seed) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]
    assert samples[0].startswith("eins ☃ ")
    assert len(samples[0]) == len("eins ☃ ") + 150 + 1
    (tmp_path / "prompt").write_bytes(b"\xef\xbb\xbfsechs\r\nzwei\r\n")
    assert generated("--prompt-file", tmp_path / "prompt") == generated("--prompt", "sechs\nzwei")


def test_run_searches_the_long_space_and_compare_sets_it_beside_reformer(text, tiny, tmp_path):
    options = ["--config", "long", *tiny, *SMALL, "--steps", 4]
    out = tmp_path / "run"
    assert "perplexity" in revdarts("run", *text, *options, "--out", out).out
    nodes = inspect(out / "search")["nodes"]
    assert [node["node"] for node in nodes] == ["decoder.1.1", "decoder.1.2", "decoder.2.1", "decoder.2.2"]
    assert {"lsh_attention", "local_attention", "ffn"} < nodes[0]["weights"].keys()
    assert inspect(out / "genotype.txtpb")["checksum"] == inspect_exported(out, tmp_path)
    assert "encoder" not in (out / "genotype.txtpb").read_text()

    words = ["--genotype", "reformer", out, "random", "--seeds", 1, "--width", 96, "--out", tmp_path / "compare"]
    assert "bits per character" in revdarts("compare", "--data", out / "corpus.h5", *options, *words).out
    rows = list(csv.DictReader((tmp_path / "compare" / "comparison.csv").read_text().splitlines()))
    folder = tmp_path / "compare" / "reformer" / "seed-1" / "retrain"
    alone = json.loads(revdarts("evaluate", folder, "--data", out / "corpus.h5", "--json").out)
    assert float(rows[0]["bits_per_character"]) == pytest.approx(alone["bits_per_character"], abs=1e-4)


def inspect_exported(run, folder):
    revdarts("export", run, "--out", folder / "drawing.svg")
    revdarts("export", run, "--out", folder / "genotype.json")
    assert "encoder" not in (folder / "drawing.svg").read_text()
    return inspect(folder / "genotype.json")["checksum"]


def test_a_reformer_translates_a_line_longer_than_its_positions(retrain, tmp_path):
    revdarts(*retrain, "--genotype", "reformer", "--steps", 2, "--out", tmp_path / "model")
    assert revdarts("translate", tmp_path / "model", stdin="one two " * 20 + "\nsix\n").out.count("\n") == 2
    assert "revdarts translate" in revdarts("generate", tmp_path / "model", status=2).err


@pytest.mark.parametrize("units", ["characters", "bpe"])
def test_text_as_people_save_it_gives_the_clean_files_corpus(units, tmp_path):
    clean = counting_text(30, 1) + "\n" + counting_text(30, 2)
    saved = "\ufeff\n" + unicodedata.normalize("NFD", clean).replace("\n", " \r\n") + "\r\n\r\n"
    checksums = []
    for number, content in enumerate(
        (clean, saved, clean[:-1], clean.replace("\n", "\r"), clean.replace("\n\n", "\n"))
    ):
        (tmp_path / "text").write_bytes(content.encode())
        revdarts("prepare", "--train", tmp_path / "text", "--units", units, "--out", tmp_path / f"{number}.h5")
        checksums.append(inspect(tmp_path / f"{number}.h5")["checksum"])
    assert checksums[0] == checksums[1] == checksums[2] == checksums[3] != checksums[4]


@pytest.mark.parametrize("piece", ["fünf sechs ", "日本語"])
def test_a_text_on_one_long_line_is_learned_and_split(piece, tmp_path):
    (tmp_path / "text").write_text(piece * 20000, encoding="utf-8")
    result = revdarts("prepare", "--train", tmp_path / "text", "--max-length", 4, "--out", tmp_path / "corpus.h5")
    facts = inspect(tmp_path / "corpus.h5")
    assert "unknown" not in result.err
    assert facts["valid_pairs"] / facts["pairs"] == pytest.approx(1 / 19, rel=0.2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["model.axial_rows=6", "model.axial_columns=7"], "6 rows and 7 columns cannot cover a length of 48"),
        (["model.rounds=0"], "model.rounds must be from 1"),
        (["model.chunk=0"], "model.chunk must be from 1"),
    ],
)
def test_an_unusable_setting_is_refused_before_any_work(settings, message, windows, tmp_path):
    words = [word for setting in settings for word in ("--set", setting)]
    result = revdarts(
        "retrain", "--data", windows, "--genotype", "reformer", *words, "--out", tmp_path / "out", status=2
    )
    assert message in result.err
    assert not (tmp_path / "out").exists()


def test_the_two_tasks_are_not_mixed_up(reformer, corpus, windows, text, texts, tmp_path):
    out = ["--out", tmp_path / "out"]
    assert "revdarts generate" in revdarts("translate", reformer, status=2).err
    assert "has no encoder" in revdarts("retrain", "--data", corpus, "--genotype", reformer, *out, status=2).err
    assert "has no encoder" in revdarts("evaluate", reformer, "--data", corpus, status=2).err
    assert "--test has two" in revdarts("prepare", *text, *texts[3:], *out, status=2).err
    assert (
        "bits_per_character"
        in revdarts("compare", "--data", windows, "--genotype", "random", "--metric", "bleu", *out, status=2).err
    )


def test_the_long_benchmarks_run():
    small = ["--width", 32, "--embedding", 32, "--set", "model.chunk=4"]
    timed = json.loads(revdarts("bench", "long", "--length", 300, "--layers", 2, *small).out)
    assert timed["step_seconds"] > 0
    assert timed["peak_rss_mib"] > 0
    words = [
        "--length",
        8,
        "--sentences",
        64,
        "--steps",
        400,
        "--set",
        "retrain.training.rate=0.01",
        "--set",
        "model.buckets=2",
    ]
    accuracy = json.loads(revdarts("bench", "duplication", *small, *words).out)["accuracy"]
    assert accuracy["8"] > 90
    assert accuracy["8"] >= accuracy["1"]
