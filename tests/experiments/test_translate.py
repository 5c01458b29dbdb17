import json
import subprocess

import pytest
from conftest import command, inspect, number_pairs, revdarts

SOURCES = "one two\n\nsix five four\n"
MANY = "".join(source + "\n" for source, _ in number_pairs(200, 5))
RULES = ["sequence", "multinomial", "geometric", "confidence"]


@pytest.fixture(scope="module")
def model(shared, retrain):
    options = ["--width", 48, "--layers", 1, "--set", "retrain.decoder_layers=3", "--set", "retrain.training.dropout=0"]
    exits = ["--set", "retrain.exits.training=aligned", "--set", "retrain.exits.max_loss=2", "--steps", 400]
    revdarts(*retrain, "--genotype", "transformer", *options, *exits, "--out", shared / "exits")
    return shared / "exits"


def test_a_line_that_arrives_alone_is_answered_at_once(model):
    with subprocess.Popen(command("translate", model), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        # The second write ends in half a line.
        for sent, answer in [(b"one two\n", b"eins zwei\n"), (b"\nsix fi", b"\n"), (b"ve\n", "sechs fünf\n".encode())]:
            process.stdin.write(sent)
            process.stdin.flush()
            assert process.stdout.readline() == answer
        process.stdin.close()
    assert process.returncode == 0


def test_threads_and_batches_change_no_translation(model):
    expected = revdarts("translate", model, "--threads", 1, stdin=MANY).out
    assert revdarts("translate", model, "--threads", 4, "--set", "decoding.batch_tokens=60", stdin=MANY).out == expected


def test_nbest_lists_each_lines_hypotheses_best_first(model):
    rows = [line.split("\t") for line in revdarts("translate", model, "--nbest", 6, stdin=SOURCES).out.splitlines()]
    assert [row[0] for row in rows] == ["1"] * 6 + ["2"] + ["3"] * 6
    assert [rows[i][2] for i in (0, 6, 7)] == ["eins zwei", "", "sechs fünf vier"]
    scores = [float(row[1]) for row in rows[:6]]
    assert scores == sorted(scores, reverse=True)
    unscaled = revdarts("translate", model, "--nbest", 1, "--length-penalty", 0, stdin="one two\n").out
    assert float(unscaled.split("\t")[1]) == pytest.approx(3 * scores[0], abs=1e-3)


def test_a_shortlist_of_a_small_vocabulary_is_all_of_it(model, corpus):
    assert (
        revdarts("translate", model, "--shortlist", corpus, stdin=MANY).out
        == revdarts("translate", model, stdin=MANY).out
    )


def test_tuned_thresholds_keep_their_promise_and_the_cheapest_is_the_default(model, corpus):
    def evaluate(*options):
        return json.loads(revdarts("evaluate", model, "--data", corpus, "--json", *options).out)

    full = evaluate("--exit", "none")
    tuned = inspect(model)["halting"]
    assert full["mean_exit"] == 3
    assert sorted(entry["rule"].lower() for entry in tuned) == sorted(["none", *RULES])
    for entry in tuned:
        found = evaluate("--exit", entry["rule"])
        assert (found["mean_exit"], found["bleu"]) == (entry["mean_exit"], entry["valid_bleu"])
        assert found["bleu"] >= full["bleu"] - 2
    assert evaluate("--speed")["mean_exit"] == tuned[0]["mean_exit"] < 2


def test_each_tokens_exit_can_be_seen(model):
    for threshold, layer in ((0, 1), (1, 3)):
        shown = revdarts(
            "translate", model, "--exit", "geometric", "--exit-threshold", threshold, "--show-exits", stdin="one\n"
        )
        assert shown.out == f"eins\t▁eins/{layer} </s>/{layer}\n"


def test_a_compressed_model_keeps_its_exits_unless_its_decoder_is_cut(retrain, corpus, tmp_path):
    mixed = ["--set", "retrain.exits.training=mixed", "--set", "retrain.exits.separate=true", "--steps", 4]
    revdarts(*retrain, "--genotype", "random", *mixed, "--out", tmp_path / "mixed")
    compress = ["compress", tmp_path / "mixed", "--data", corpus, "--steps", 2]
    revdarts(*compress, "--rank", 8, "--vocabulary-size", 30, "--int8", "--out", tmp_path / "small")
    assert revdarts("translate", tmp_path / "small", "--exit", "confidence", stdin=SOURCES).out.count("\n") == 3

    revdarts(*compress, "--decoder-layers", 1, "--out", tmp_path / "cut")
    for options in (["--exit", "geometric"], ["--show-exits"]):
        assert "needs a model with exits" in revdarts("translate", tmp_path / "cut", *options, status=2).err
