"""Budgets, baselines and presets."""

import json
import re

import pytest
from conftest import inspect, revdarts


def test_the_retrained_model_meets_a_parameter_budget_at_the_recorded_size(search, corpus, tmp_path):
    size = ["--width", 48, "--set", "retrain.layers=3", "--steps", 12, "--out", tmp_path / "s"]
    refusal = revdarts(*search, *size, "--max-parameters", "1K", status=2).err
    least = int(re.search(r"smallest that can be met is (\d+)", refusal)[1])
    assert not (tmp_path / "s").exists()
    limit = least + 6000
    revdarts(*search, *size, "--max-parameters", limit)
    genotype = tmp_path / "g.txtpb"
    revdarts("export", tmp_path / "s", "--out", genotype)

    retrain = ["retrain", "--data", corpus, "--genotype", genotype, "--steps", 1]
    revdarts(*retrain, "--out", tmp_path / "m")
    model = inspect(tmp_path / "m")
    assert (model["width"], model["embedding"], model["encoder_nodes"], model["max_parameters"]) == (48, 16, 6, limit)
    assert least < model["parameters"] <= limit
    assert "not at this size" in revdarts(*retrain, "--width", 96, "--out", tmp_path / "wider").err

    genotype.write_text(re.sub(r'op: "(?!cross)\w+"', 'op: "conv11"', genotype.read_text()))
    assert f"budget is {limit} parameters" in revdarts(*retrain, "--out", tmp_path / "edited", status=2).err
    genotype.write_text(genotype.read_text().replace("heads: 2", "heads: 0"))
    assert "budget.model.heads must be from 1" in revdarts(*retrain, "--out", tmp_path / "edited", status=2).err


def test_a_latency_budget_is_measured_and_recorded(texts, tiny, tmp_path):
    """Only the refusal is certain whatever the clock says."""
    run = ["run", *texts, *tiny, "--steps", 4, "--threads", 1, "--set", "search.budget.sentence_tokens=3"]
    run += ["--out", tmp_path, "--max-latency"]
    assert re.search(r"can be met is about [\d.]+ ms", revdarts(*run, "0.001ms", status=2).err)
    assert re.search(r"the genotype takes [\d.]+ ms of its 60000", revdarts(*run, "60s").err)
    facts = json.loads(revdarts("inspect", tmp_path, "--latency", "--json").out)
    assert facts["max_latency_ms"] == 60000
    assert facts["latency_ms"] > 0


def test_second_order_searches_in_fp32(search, tmp_path):
    words = [*search, "--set", "search.order=2", "--steps", 4, "--out", tmp_path]
    assert "bf16 cannot resolve" in revdarts(*words, "--precision", "bf16", status=2).err
    assert "fp32 on cpu" in revdarts(*words).err


def listed(title):
    return re.findall(r"^  (\S+)", revdarts("settings").out.split(f"\n{title}:")[1].split("\n\n")[0], re.MULTILINE)


@pytest.mark.parametrize("name", listed("genotypes"))
def test_every_shipped_genotype_retrains_by_its_name(name, retrain, tmp_path):
    revdarts(*retrain, "--genotype", name, "--steps", 1, "--out", tmp_path)
    assert inspect(tmp_path)["nodes"] == inspect(name)["nodes"]


@pytest.mark.parametrize("preset", listed("presets"))
def test_every_preset_runs(preset, texts, tmp_path):
    """At a small width: tests/retrain/sizing_test.cc checks the sizes."""
    small = ["--width", 48, "--set", "model.embedding=16", "--set", "search.samples=3", "--beam", 1]
    small += ["--set", "search.probe_tokens=1", "--set", "decoding.batch_tokens=100000"]
    revdarts("run", *texts, "--config", preset, *small, "--steps", 2, "--out", tmp_path)
    backbones = {"plain-darts": "RESIDUAL", "early-exit": "RESIDUAL", "long": "TWO_STREAM"}
    assert inspect(tmp_path)["backbone"] == backbones.get(preset, "REVERSIBLE")
