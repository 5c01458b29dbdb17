import json
import re
import signal
import subprocess
import time

import pytest
from conftest import command, inspect, metrics, number_pairs, revdarts, write_pairs

QUICK = ["--set", "compress.training.batch_tokens=256", "--set", "compress.probe_tokens=256"]
SOURCES = "one two\n\nsix five four\n"
RECURRENT = """
encoder { layer { node { op: "lstm" } node { op: "conv3" } } }
decoder { layer { node { op: "lstm" } node { op: "cross_attention" } } }
"""


@pytest.fixture(scope="module")
def teacher(shared, retrain):
    options = ["--width", 48, "--layers", 4, "--steps", 400, "--set", "retrain.training.dropout=0"]
    depth = ["--set", "retrain.depth.groups=1", "--set", "retrain.depth.skip=0.2"]
    revdarts(*retrain, "--genotype", "transformer", *options, *depth, "--out", shared / "teacher")
    return shared / "teacher"


@pytest.fixture(scope="module")
def compress(teacher, corpus):
    return ["compress", teacher, "--data", corpus, *QUICK, "--json"]


def change(*words):
    return json.loads(revdarts(*words).out).values()


def test_int8_keeps_the_score_and_leaves_the_input_alone(compress, teacher, tmp_path):
    original = (teacher / "model.h5").read_bytes()
    before, after = change(*compress, "--int8", "--out", tmp_path)
    assert after["bytes"] == (tmp_path / "model.h5").stat().st_size < 0.4 * before["bytes"]
    assert before["exact"] > 80
    assert 0 < abs(after["valid_loss"] - before["valid_loss"]) < 0.01
    assert revdarts("translate", tmp_path, stdin=SOURCES).out == "eins zwei\n\nsechs fünf vier\n"
    assert not (tmp_path / "checkpoint.h5").exists()
    assert (teacher / "model.h5").read_bytes() == original
    assert "other settings" in revdarts(*compress, "--int8", "--out", teacher, status=2).err
    again = revdarts(*compress[:-1], "--int8", "--out", tmp_path)
    assert "finished already" in again.err
    assert re.search(r"bytes +\d+ +\d+ +x0\.\d+\n.*sentences_per_second.*bleu", again.out, re.DOTALL)


def test_the_embeddings_precision_is_set_apart(compress, tmp_path):
    revdarts(*compress, "--int4", "--embedding-bits", 32, "--out", tmp_path / "apart")
    revdarts(*compress, "--int4", "--out", tmp_path / "all")
    apart, together = (inspect(tmp_path / name)["parts"] for name in ("apart", "all"))
    assert apart[0]["bytes"] > 2 * together[0]["bytes"]
    assert apart[1:] == together[1:]


def test_tuning_wins_back_what_pruning_loses(compress, tmp_path):
    before, untuned = change(*compress, "--prune", 0.8, "--tune", "never", "--out", tmp_path / "untuned")
    _, tuned = change(*compress, "--prune", 0.8, "--steps", 100, "--out", tmp_path / "tuned")
    assert max(tuned["bytes"], untuned["bytes"]) < 0.45 * before["bytes"]
    assert tuned["valid_loss"] < untuned["valid_loss"] - 0.1


def test_a_gpkd_student_learns_from_the_teachers_translations(compress, corpus, tmp_path):
    short = ["--steps", 100, "--set", "compress.training.rate=0.002"]
    before, after = change(*compress, "--gpkd", "--layers", 1, *short, "--out", tmp_path)
    assert (inspect(tmp_path)["encoder_nodes"], inspect(tmp_path)["decoder_nodes"]) == (2, 3)
    assert after["exact"] > before["exact"] - 20
    assert inspect(tmp_path / "distilled.h5")["source_tokens"] == inspect(corpus)["source_tokens"]


EVERYTHING = [
    *("--layers", 3, "--share", "--rank", 8, "--vocabulary-size", 30, "--local-layers", 1, "--int4"),
    *("--prune", 0.5, "--prune-by", "gradient", "--prune-heads", 0.2, "--prune-channels", 0.5, "--prune-nodes", 0.2),
    *("--set", "distillation.sequences=true", "--set", "distillation.hidden=1", "--set", "distillation.attention=1"),
]


def test_all_methods_combine_and_resume_after_a_kill(compress, corpus, tmp_path):
    words = [*compress, *EVERYTHING, "--steps", 60, "--set", "compress.training.checkpoint_seconds=0"]
    words += ["--set", "compress.training.log_every=1", "--threads", 1]
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    revdarts(*words, "--out", whole)
    lines = killed / "metrics.jsonl"
    for step in (5, 40):
        with subprocess.Popen(command(*words, "--out", killed), stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and (not lines.exists() or lines.read_text().count("\n") < step):
                time.sleep(0.005)
            process.kill()
        assert process.returncode == -signal.SIGKILL
    assert "resuming" in revdarts(*words, "--out", killed).err
    assert inspect(killed)["checksum"] == inspect(whole)["checksum"]
    assert [line["loss"] for line in metrics(killed)] == [line["loss"] for line in metrics(whole)]

    assert inspect(whole)["vocabulary"] == 30
    assert revdarts("translate", whole, stdin=SOURCES).out.count("\n") == 3
    assert "bleu" in revdarts("evaluate", whole, "--data", corpus, "--split", "test", "--json").out


def test_a_compressed_model_stays_so_when_it_is_fine_tuned(compress, corpus, tmp_path):
    small, tuned = tmp_path / "small", tmp_path / "tuned"
    revdarts(*compress, "--layers", 2, "--prune-heads", 0.3, "--prune", 0.6, "--int8", "--steps", 4, "--out", small)
    revdarts("retrain", "--init", small, "--data", corpus, "--steps", 4, "--out", tuned)
    assert inspect(tuned)["parts"] == inspect(small)["parts"]
    assert inspect(tuned)["checksum"] != inspect(small)["checksum"]
    assert (tuned / "model.h5").stat().st_size < 1.05 * (small / "model.h5").stat().st_size


def test_a_trimmed_vocabulary_spells_text_as_it_spells_the_corpus(compress, shared, corpus, tmp_path):
    revdarts(*compress, "--vocabulary-size", 27, "--steps", 150, "--out", tmp_path)
    translations = revdarts("translate", tmp_path, stdin=(shared / "test.source").read_text()).out
    scores = revdarts("score", "--reference", shared / "test.target", "--json", stdin=translations).out
    assert scores == revdarts("evaluate", tmp_path, "--data", corpus, "--split", "test", "--json").out
    assert len(set(translations.splitlines())) > 5


def test_a_size_is_met_or_refused_with_the_smallest(compress, teacher, tmp_path):
    out = ["--steps", 4, "--out", tmp_path / "least"]
    refusal = revdarts(*compress, "--target-size", "1KB", *out, status=2).err
    least = 1000 * int(re.search(r"can be reached is (\d+)KB", refusal)[1])
    assert not (tmp_path / "least").exists()
    revdarts(*compress, "--target-size", least - 1200, *out, status=2)
    assert [*change(*compress, "--target-size", least, *out)][1]["bytes"] <= least

    size = (teacher / "model.h5").stat().st_size // 4
    before, after = change(*compress, "--target-size", size, "--out", tmp_path / "quarter")
    assert 0.85 * size < after["bytes"] <= size
    assert after["valid_loss"] < before["valid_loss"] + 0.1


def test_a_student_of_another_kind_is_distilled_and_then_compressed(compress, tiny, tmp_path):
    (tmp_path / "recurrent.txtpb").write_text(RECURRENT)
    student = ["--genotype", tmp_path / "recurrent.txtpb", *tiny, "--layers", 1, "--steps", 6]
    revdarts(*compress, *student, "--set", "distillation.hidden=1", "--int8", "--out", tmp_path / "run")
    parts = inspect(tmp_path / "run")["parts"]
    assert [part["op"] for part in parts[1:-1]] == ["lstm", "conv3", "lstm", "cross_attention"]
    assert parts[1]["bytes"] < 2 * parts[1]["parameters"]


@pytest.mark.parametrize("term", ["logits=0.9", "sequences=true", "hidden=1", "attention=1"])
def test_each_term_changes_what_a_search_learns(search, teacher, tmp_path, term):
    revdarts(*search, "--steps", 4, "--out", tmp_path / "alone")
    taught = [*search, "--steps", 4, "--teacher", teacher, "--set", "distillation.logits=0"]
    # A good teacher's translations would be the references.
    if term == "sequences=true":
        revdarts("retrain", *search[1:], "--genotype", "random", "--steps", 1, "--out", tmp_path / "poor")
        taught[taught.index(teacher)] = tmp_path / "poor"
    revdarts(*taught, "--set", f"distillation.{term}", "--out", tmp_path / "taught")
    assert inspect(tmp_path / "taught")["checksum"] != inspect(tmp_path / "alone")["checksum"]


def test_a_student_of_sequences_is_validated_on_its_teachers_translations(retrain, tmp_path):
    words = [*retrain, "--genotype", "transformer"]
    revdarts(*words, "--steps", 1, "--out", tmp_path / "poor")
    taught = ["--teacher", tmp_path / "poor", "--config", "gpkd", "--steps", 100]
    revdarts(*words, *taught, "--out", tmp_path / "student")
    last = metrics(tmp_path / "student")[-1]
    assert last["valid_exact"] == 0
    assert last["valid_loss"] < last["loss"]


def test_a_teacher_with_another_vocabulary_is_refused_by_name(compress, search, retrain, tiny, tmp_path):
    files = write_pairs(tmp_path / "other", [(a, b + " null") for a, b in number_pairs(60, 3)])
    revdarts("prepare", "--train", *files, "--out", tmp_path / "other.h5")
    stranger = tmp_path / "stranger"
    revdarts("retrain", "--data", tmp_path / "other.h5", *tiny, "--genotype", "random", "--steps", 1, "--out", stranger)
    for words in (search, [*retrain, "--genotype", "random"], [*compress, "--prune", 0.5]):
        error = revdarts(*words, "--teacher", stranger, "--out", tmp_path / "run", status=1).err
        assert f"the teacher {stranger} has another vocabulary" in error
        assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "needs a method"),
        (["--int8", "--int4"], "not both"),
        (["--embedding-bits", 5], "32, 8 or 4"),
        (["--gpkd"], "--layers"),
        (["--layers", 5], "has 4 layers"),
        (["--layers", 1, "--share"], "nothing to share"),
        (["--rank", 17], "at most 16"),
        (["--vocabulary-size", 5], "single characters"),
        (["--target-size", "big"], "800KB"),
        (["--int8", "--width", 24], "--genotype"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_file_is_made(compress, tmp_path, options, message):
    assert message in revdarts(*compress, *options, "--out", tmp_path / "run", status=2).err
    assert not (tmp_path / "run").exists()


def test_a_language_model_is_compressed_too(tiny, tmp_path):
    (tmp_path / "text").write_text("".join(source + "\n" for source, _ in number_pairs(400, 1)))
    data = ["--data", tmp_path / "text.h5"]
    revdarts("prepare", "--train", tmp_path / "text", "--max-length", 32, "--out", data[1])
    revdarts("retrain", *data, *tiny, "--genotype", "transformer", "--steps", 5, "--out", tmp_path / "model")
    methods = ["--layers", 1, "--prune-channels", 0.5, "--int8", "--steps", 3]
    before, after = change("compress", tmp_path / "model", *data, *methods, "--json", "--out", tmp_path / "small")
    assert after["bytes"] < before["bytes"]
    assert after["bits_per_character"] > 0
    assert revdarts("generate", tmp_path / "small", "--length", 5).out


def test_the_profile_accounts_for_every_parameter(teacher):
    facts = json.loads(revdarts("inspect", teacher, "--profile", "--json").out)
    parts = {part["part"]: part for part in facts["parts"]}
    assert sum(part["parameters"] for part in parts.values()) == facts["parameters"]
    assert parts["encoder.0"]["flops"] == 30 * (2 * 4 * 48 * 48 + 4 * 30 * 48)
    assert parts["encoder.1"]["flops"] == 30 * 2 * 2 * 48 * 192
    assert parts["output"]["flops"] == 30 * 2 * 16 * (48 + facts["vocabulary"])
    assert all(part["milliseconds"] > 0 for part in parts.values())
