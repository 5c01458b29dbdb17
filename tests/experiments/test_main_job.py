"""From text to a scored model, and what can be done with the results."""

import gzip
import json
import random
import shutil
from xml.etree import ElementTree

import pytest
from conftest import inspect, metrics, number_pairs, revdarts, write_pairs


@pytest.fixture(scope="module")
def run_words(shared, texts, tiny):
    settings = ["--set", "search.training.steps=40", "--set", "retrain.training.steps=700"]
    settings += ["--set", "retrain.training.dropout=0", "--set", "retrain.training.rate=0.01"]
    return ["run", *texts, *tiny, *settings, "--width", 48, "--json"]


@pytest.fixture(scope="module")
def run(shared, run_words):
    (shared / "scores.json").write_text(revdarts(*run_words, "--out", shared / "run").out)
    return shared / "run"


def test_run_learns_the_task_and_all_ways_to_score_it_agree(run, shared):
    printed = json.loads((shared / "scores.json").read_text())
    assert printed["exact"] >= 80
    hypotheses = revdarts("translate", run, stdin=(shared / "test.source").read_text()).out
    assert (
        json.loads(revdarts("score", "--reference", shared / "test.target", "--json", stdin=hypotheses).out) == printed
    )
    evaluated = revdarts("evaluate", run / "model.h5", "--data", run / "corpus.h5", "--split", "test", "--json")
    assert json.loads(evaluated.out) == printed


def test_a_finished_run_is_left_untouched(run, run_words):
    def times():
        return {path: path.stat().st_mtime_ns for path in run.rglob("*") if path.is_file()}

    before = times()
    revdarts(*run_words, "--out", run)
    assert times() == before


def test_an_edited_genotype_is_retrained_and_the_earlier_model_kept(texts, tiny, tmp_path):
    words = ["run", *texts, *tiny, "--steps", 3, "--out", tmp_path]
    revdarts(*words)
    first = inspect(tmp_path)["checksum"]
    genotype = tmp_path / "genotype.txtpb"
    genotype.write_text(genotype.read_text().replace("MAX", "MEAN"))
    revdarts(*words)
    assert inspect(tmp_path)["pooling"] == "MEAN"
    assert inspect(tmp_path / "retrain-earlier-1")["checksum"] == first
    revdarts(*words[:-4], "--steps", 5, "--out", tmp_path)
    assert inspect(tmp_path)["step"] == inspect(tmp_path / "search")["step"] == 5


def test_a_model_file_stands_alone_and_gives_a_line_for_each_line(run, tmp_path):
    model = shutil.copy(run / "model.h5", tmp_path / "alone.bin")
    lines = ["one two three four", "", "six", "  \t", "漢字", "two\rone\u2028five", "three " * 300]
    output = revdarts("translate", model, stdin="\ufeff" + "\r\n".join(lines)).out.split("\n")
    assert [bool(line) for line in output] == [True, False, True, False, True, True, True, False]
    assert output[:3] == ["eins zwei drei vier", "", "sechs"]
    assert revdarts("translate", model, stdin="").out == ""


def test_translations_do_not_depend_on_the_batch(run, shared):
    source = (shared / "test.source").read_text()
    alone = revdarts("translate", run, "--set", "decoding.batch_tokens=1", stdin=source).out
    assert alone == revdarts("translate", run, stdin=source).out


def test_export_writes_every_form_of_the_leaders(run, tmp_path):
    for form in ("txtpb", "json", "JSON", "dot", "svg"):
        revdarts("export", run / "search", "--out", tmp_path / f"g.{form}")
    genotype = inspect(tmp_path / "g.txtpb")
    assert genotype == inspect(tmp_path / "g.json") == inspect(tmp_path / "g.JSON") == inspect(run / "genotype.txtpb")
    operations = {node["node"]: node["op"] for node in genotype["nodes"]}
    for node in inspect(run / "search")["nodes"]:
        assert operations[node["node"]] == node["leader"]
        assert node["weight"] == node["weights"][node["leader"]] > 0
        assert 0 <= node["last_changed"] <= 40
    labels = [text.text for text in ElementTree.parse(tmp_path / "g.svg").iter("{http://www.w3.org/2000/svg}text")]
    assert [label[2:] for label in labels if label.startswith("+ ")] == list(operations.values())
    assert (tmp_path / "g.dot").read_text().count('label="+ ') == len(operations)


def test_the_model_is_the_better_of_the_best_and_the_averaged(run):
    lines = metrics(run / "retrain")
    best = min((line for line in lines if "valid_loss" in line), key=lambda line: line["valid_loss"])
    assert inspect(run / "retrain" / "best.h5")["step"] == best["step"]
    winner = "averaged" if lines[-1]["averaged_valid_loss"] < best["valid_loss"] else "best"
    assert inspect(run)["checksum"] == inspect(run / "retrain" / f"{winner}.h5")["checksum"]


def test_each_validation_has_greedy_scores(run):
    validations = {line["step"]: line for line in metrics(run / "retrain") if "valid_loss" in line}
    assert all("valid_bleu" in line for line in validations.values())
    best = run / "retrain" / "best.h5"
    scores = json.loads(revdarts("evaluate", best, "--data", run / "corpus.h5", "--beam", 1, "--json").out)
    line = validations[inspect(best)["step"]]
    assert [line[f"valid_{key}"] for key in ("bleu", "chrf", "exact")] == pytest.approx(
        [scores[key] for key in ("bleu", "chrf", "exact")], abs=0.01
    )


def test_fine_tuning_starts_from_the_model_and_needs_its_vocabulary(run, tmp_path):
    text = ["--train", *write_pairs(tmp_path / "new", number_pairs(60, 3, longest=1))]
    revdarts("prepare", *text, "--source-units", "words", "--out", tmp_path / "own.h5")
    revdarts("prepare", *text, "--vocabulary-from", run, "--out", tmp_path / "reused.h5")
    tune = ["retrain", "--init", run, "--steps", 2, "--set", "retrain.training.rate=0", "--out", tmp_path / "tuned"]
    assert "--vocabulary-from" in revdarts(*tune, "--data", tmp_path / "own.h5", status=1).err
    assert "--vocabulary-from" in revdarts("evaluate", run, "--data", tmp_path / "own.h5", status=1).err
    tune += ["--data", tmp_path / "reused.h5"]
    assert "another genotype" in revdarts(*tune, "--genotype", "transformer", status=2).err
    assert "another size" in revdarts(*tune, "--width", 96, status=2).err
    revdarts(*tune)
    assert inspect(tmp_path / "tuned")["checksum"] == inspect(run)["checksum"]


def test_baselines_have_about_a_searched_models_size(corpus, tmp_path):
    def size(name, *options):
        revdarts("retrain", "--data", corpus, "--steps", 1, "--out", tmp_path / name, *options)
        return inspect(tmp_path / name)["parameters"]

    assert size("asked", "--genotype", "transformer", "--parameters", "2M") == pytest.approx(2e6, rel=0.05)
    for genotype in ("transformer", "random"):
        assert size(genotype, "--genotype", genotype) == pytest.approx(0.89e6, rel=0.12)


def test_gzipped_text_gives_the_same_corpus_and_a_cut_off_archive_is_refused(corpus, texts, tmp_path):
    archive = tmp_path / "train.gz"
    archive.write_bytes(gzip.compress(texts[1].read_bytes()))
    revdarts("prepare", "--train", archive, *texts[2:], "--threads", 1, "--out", tmp_path / "c.h5")
    assert inspect(tmp_path / "c.h5") == inspect(corpus)
    for missing in (3, 20, 500):
        archive.write_bytes(archive.read_bytes()[:-missing])
        assert (
            "cut off" in revdarts("prepare", "--train", archive, *texts[2:], "--out", tmp_path / "d.h5", status=1).err
        )


def test_a_task_that_needs_attention_gets_it_in_a_space_of_ones_own(tmp_path):
    """The second half of each target repeats the first from beyond any convolution's reach; the source says nothing."""
    draw = random.Random(1)
    halves = [" ".join(draw.choices("abcdefgh", k=17)) for _ in range(3000)]
    text = write_pairs(tmp_path / "text", [(f"s{i % 100}", f"{half} {half}") for i, half in enumerate(halves)])
    (tmp_path / "space.txtpb").write_text("""
        data { source_units: WORDS target_units: WORDS }
        model { width: 64 embedding: 32 heads: 2 }
        space {
          encoder { layer { node { op: "zero" } node { op: "zero" } } }
          decoder { layer { node {} node { op: "cross_attention" } } }
        }
        search { layers: 1 training { steps: 400 batch_tokens: 1024 rate: 0.01 dropout: 0 } }""")
    config = ["--config", tmp_path / "space.txtpb"]
    revdarts("prepare", "--train", *text, *config, "--out", tmp_path / "c.h5")
    revdarts("search", "--data", tmp_path / "c.h5", *config, "--out", tmp_path / "s")
    (node,) = inspect(tmp_path / "s")["nodes"]
    assert (len(node["weights"]), node["leader"]) == (14, "self_attention")
