"""Exported models in PyTorch, against revdarts itself."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from conftest import PROGRAM, ROOT, inspect, number_pairs, revdarts, write_pairs


def output_of(*words, stdin=""):
    ended = subprocess.run(words, input=stdin.encode(), capture_output=True, check=False)
    assert ended.returncode == 0, ended.stderr.decode()
    return ended.stdout.decode()


def export(model, folder):
    revdarts("export", model, "--out", f"{folder}/")
    specification = importlib.util.spec_from_file_location("exported", folder / "model.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module.load()


def check_logits(model, folder):
    network = export(model, folder)
    ours = json.loads(output_of(Path(PROGRAM).parent / "tests" / "revdarts_logits", model))
    source, target, *logits = (
        torch.tensor(flat["values"]).view(flat["shape"]) for flat in [ours["source"], ours["target"], *ours["logits"]]
    )
    for early, expected in zip([*range(len(network.exits)), None], logits, strict=True):
        found = network(target, source if network.encoder else None, early)
        assert expected.std() > 0.3
        assert (found - expected)[target != 0].abs().max() < 1e-4
    return network


@pytest.fixture(scope="module")
def operations(search, tmp_path_factory):
    """All that revdarts has, so that a new one cannot go without a form in PyTorch."""
    refusal = revdarts(*search, "--set=space.decoder_ops=none", "--out", tmp_path_factory.mktemp("s"), status=2).err
    names = re.findall(r"\w+", refusal.split("Allowed:")[1])
    assert len(names) >= 20
    return names


def train(retrain, operations, wiring, splits, out, *options):
    """Every operation in each stack, a few steps from its start, so that no bias is 0 and no gain 1."""

    def block(names, size):
        names = names + ["ffn"] * (-len(names) % size)
        nodes = [f'node {{ op: "{name}" }}' for name in names]
        return [f"layer {{ {' '.join(nodes[i : i + size])} }}" for i in range(0, len(nodes), size)]

    encoder = block([name for name in operations if name != "cross_attention"], splits[0]) if splits[0] else []
    decoder = block([name for name in operations if encoder or name != "cross_attention"], splits[1])
    genotype = out.with_suffix(".txtpb")
    genotype.write_text(f"{wiring} encoder {{ {' '.join(encoder)} }} decoder {{ {' '.join(decoder)} }}")
    settings = [f"retrain.layers={len(encoder) or 1}", f"retrain.decoder_layers={len(decoder)}"]
    settings += ["retrain.training.rate=0.02", "model.chunk=2", "model.rounds=1", "model.length=16"]
    revdarts(
        *retrain, "--genotype", genotype, "--steps", 3, *(f"--set={one}" for one in settings), *options, "--out", out
    )
    return out


@pytest.mark.parametrize(
    ("wiring", "splits", "options"),
    [
        ("backbone: REVERSIBLE pooling: MAX", (2, 3), ["--set=retrain.depth.skip=0.3"]),
        ("backbone: REVERSIBLE pooling: MEAN norm: POST", (3, 4), ["--set=model.inner_ratio=2"]),
        ("backbone: RESIDUAL", (5, 5), ["--set=model.embedding=24", "--set=retrain.exits.training=aligned"]),
        ("backbone: TWO_STREAM positions: AXIAL", (2, 2), ["--set=model.buckets=300"]),
    ],
)
def test_every_operation_on_every_backbone(wiring, splits, options, retrain, operations, tmp_path):
    model = train(retrain, operations, wiring, splits, tmp_path / "model", *options)
    check_logits(model, tmp_path / "exported")


def test_exits_with_their_own_output_matrices(retrain, tmp_path):
    exits = ["--set=retrain.exits.training=aligned", "--set=retrain.exits.separate=true", "--layers", 3]
    revdarts(*retrain, "--genotype", "multi30k-searched", *exits, "--steps", 3, "--out", tmp_path / "model")
    assert len(check_logits(tmp_path / "model", tmp_path / "exported").exits) == 2


@pytest.mark.parametrize(
    "methods",
    [
        ["--prune-heads", 0.3, "--prune-channels", 0.4, "--prune-nodes", 0.2, "--prune", 0.5, "--int8"],
        ["--share", "--local-layers", 1, "--set=compress.reach=2", "--rank", 8, "--int4"],
    ],
)
def test_compressed_models(methods, model, corpus, tmp_path):
    revdarts("compress", model, "--data", corpus, *methods, "--steps", 2, "--out", tmp_path / "small")
    network = check_logits(tmp_path / "small", tmp_path / "exported")
    assert sum(weight.numel() for weight in network.parameters()) == inspect(tmp_path / "small")["parameters"]


LINES = "one two three\n\n\ufeff six\u00a0five\t one \r\nfu\u0308nf 漢 </s>\n" + "".join(
    f"{s}\n" for s, _ in number_pairs(8, 7)
)


def check_translations(model, folder):
    revdarts("export", model, "--out", f"{folder}/")
    expected = revdarts("translate", model, "--beam", 1, stdin=LINES).out
    assert output_of(sys.executable, folder / "translate.py", stdin=LINES) == expected
    return expected


def test_the_script_translates_as_revdarts_does(model, corpus, tmp_path):
    assert check_translations(model, tmp_path / "whole").startswith("eins zwei drei\n\n")
    trimming = ["--vocabulary-size", 30, "--tune", "never"]
    revdarts("compress", model, "--data", corpus, *trimming, "--out", tmp_path / "trimmed")
    check_translations(tmp_path / "trimmed", tmp_path / "exported")


@pytest.mark.parametrize("text", [b"one\rtwo\r", "one\ntwo\n".encode("utf-16-le")])
def test_the_script_refuses_a_text_that_it_would_misread(text, model, tmp_path):
    revdarts("export", model, "--out", f"{tmp_path}/")
    ended = subprocess.run([sys.executable, tmp_path / "translate.py"], input=text, capture_output=True, check=False)
    assert (ended.returncode, ended.stdout) == (1, b"")
    assert b"UTF-8 with LF" in ended.stderr


def test_characters_and_words(tiny, tmp_path):
    units = ["--source-units", "characters", "--target-units", "words"]
    revdarts(
        "prepare", "--train", *write_pairs(tmp_path / "t", number_pairs(200, 1)), *units, "--out", tmp_path / "c.h5"
    )
    revdarts(
        "retrain",
        "--data",
        tmp_path / "c.h5",
        *tiny,
        "--genotype",
        "transformer",
        "--steps",
        60,
        "--out",
        tmp_path / "m",
    )
    check_translations(tmp_path / "m", tmp_path / "exported")


def test_a_language_model(texts, tiny, operations, tmp_path):
    revdarts("prepare", "--train", texts[1], "--units", "characters", "--max-length", 16, "--out", tmp_path / "c.h5")
    retrain = ["retrain", "--data", tmp_path / "c.h5", *tiny]
    model = train(retrain, operations, "backbone: TWO_STREAM positions: AXIAL", (0, 2), tmp_path / "model")
    check_logits(model, tmp_path / "exported")
    expected = revdarts("generate", model, "--prompt", "six\ntw", "--length", 8, "--temperature", 0).out
    assert output_of(sys.executable, tmp_path / "exported" / "generate.py", "six\ntw", "--length", "8") == expected


def test_it_trains_further_and_every_weight_learns(retrain, operations, tmp_path):
    model = train(retrain, operations, "backbone: REVERSIBLE", (2, 3), tmp_path / "model")
    torch.manual_seed(1)
    network = export(model, tmp_path / "exported").train()
    source, target = torch.tensor([[5, 6, 7, 3], [8, 3, 0, 0]]), torch.tensor([[2, 9, 8, 7, 3], [2, 4, 3, 0, 0]])
    optimizer, losses = torch.optim.Adam(network.parameters(), 0.01), []
    for _ in range(15):
        optimizer.zero_grad()
        logits = network(target[:, :-1], source)
        losses.append(torch.nn.functional.cross_entropy(logits.transpose(1, 2), target[:, 1:], ignore_index=0))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in network.parameters())


def test_the_module_has_only_what_its_genotype_uses_and_passes_lint(model, tmp_path):
    export(model, tmp_path)
    classes = re.findall(r"^class (\w+)", (tmp_path / "model.py").read_text(), re.MULTILINE)
    assert {"Ffn", "SelfAttention", "CrossAttention"} <= set(classes)
    assert not {"Glu", "Convolution", "LshAttention", "Lstm", "PostNorm", "AxialPositions"} & set(classes)
    output_of("ruff", "check", "--no-cache", "--config", ROOT / "pyproject.toml", tmp_path)


def test_nothing_of_the_users_is_overwritten_and_a_supernet_is_refused(model, search, tmp_path):
    for _ in range(2):
        revdarts("export", model, "--out", tmp_path)
    (tmp_path / "translate.py").write_text("mine")
    (tmp_path / "model.py").unlink()
    assert "translate.py would be overwritten" in revdarts("export", model, "--out", tmp_path, status=2).err
    assert ((tmp_path / "translate.py").read_text(), (tmp_path / "model.py").exists()) == ("mine", False)
    revdarts(*search, "--steps", 1, "--out", tmp_path / "search")
    assert "is a supernet" in revdarts("export", tmp_path / "search", "--out", f"{tmp_path}/s/", status=1).err
