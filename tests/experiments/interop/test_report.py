"""Reports, in Firefox."""

import json
import os
import statistics
import sys
from pathlib import Path

import pytest
from conftest import command, inspect, metrics, number_pairs, revdarts, start, write_pairs
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

MARKUP = "</script><!--<b>bold</b><img src=x onerror=alert(1)>&amp;"


@pytest.fixture(scope="module")
def browser():
    programs = Path(sys.executable).parent
    options = webdriver.FirefoxOptions()
    options.binary_location = str(programs / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    # Nothing that a test opens has any use for a network, and nor has the browser.
    options.set_preference("network.dns.disabled", True)
    environment = {**os.environ, "LD_LIBRARY_PATH": str(programs.parent / "lib")}
    with webdriver.Firefox(options, webdriver.FirefoxService(str(programs / "geckodriver"), env=environment)) as driver:
        yield driver


def texts_of(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def wait_for_charts(browser):
    drawn = """const shown = [...document.querySelectorAll('.chart')].filter(chart => chart.checkVisibility());
        return shown.every(chart => chart.layout?.width === chart.clientWidth && chart.querySelector('.trace'))"""
    WebDriverWait(browser, 60).until(lambda _: browser.execute_script(drawn))


def show(browser, page):
    browser.get(page.as_uri())
    wait_for_charts(browser)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def tiles(browser):
    return dict(
        browser.execute_script(
            "return [...document.querySelectorAll('.tiles b')].map(b => [b.nextSibling.data, b.textContent])"
        )
    )


def test_run_writes_a_page_of_its_search_its_model_and_its_scores(browser, tiny, tmp_path):
    test = write_pairs(tmp_path / "test", [(f"one {MARKUP}", f"eins {MARKUP}"), *number_pairs(9, 2)])
    texts = [
        "--train",
        *write_pairs(tmp_path / "train", number_pairs(200, 1)),
        "--test",
        *test,
        "--units",
        "characters",
    ]
    often = ["--set=search.training.validate_every=3", "--set=retrain.exits.training=aligned"]
    run = tmp_path / "<i>run&lt;"
    scores = json.loads(revdarts("run", *texts, *tiny, *often, "--steps", 9, "--json", "--out", run).out)
    show(browser, run / "report.html")

    assert texts_of(browser, "h2") == [str(run)]
    assert (tiles(browser)["chrF"], tiles(browser)["parameters"]) == (
        f"{scores['chrf']:.2f}",
        f"{inspect(run)['parameters']:,}",
    )
    nodes = inspect(run / "search")["nodes"]
    assert texts_of(browser, ".nodes figcaption") == [f"{node['node']}: {node['leader']}" for node in nodes]
    drawn = browser.execute_script(
        "return document.querySelector('.nodes .chart').data.map(trace => [trace.name, trace.y.at(-1)])"
    )
    last = metrics(run / "search")[-1]["weights"][nodes[0]["node"]]
    assert dict(drawn) == pytest.approx(dict(zip(nodes[0]["weights"], last, strict=True)))
    assert browser.execute_script("return [...document.images].map(image => image.naturalWidth > 0)") == [True]

    _, reference, translation, exits = texts_of(browser, "dl:first-of-type dd")
    assert reference == f"eins {MARKUP}"
    assert translation + "\n" == revdarts("translate", run, stdin=f"one {MARKUP}").out
    assert exits[-1] in "12"
    assert not texts_of(browser, "dd b, h2 i")

    for width in (1400, 500):
        browser.set_window_size(width, 900)
        wait_for_charts(browser)
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_comparison_has_the_spread_over_its_seeds(browser, corpus, tiny, tmp_path):
    out = tmp_path / "<b>x&amp;"
    revdarts(
        "compare",
        "--data",
        corpus,
        *tiny,
        "--width",
        48,
        "--genotype",
        "transformer",
        "random",
        "--seeds",
        2,
        "--steps",
        20,
        "--out",
        out,
    )
    revdarts("report", out, out / "random" / "seed-1", "--data", corpus, "--out", tmp_path / "r.html")
    show(browser, tmp_path / "r.html")
    for row, name in enumerate(["random", "transformer"], 2):
        cells = dict(zip(texts_of(browser, "th"), texts_of(browser, f"tr:nth-child({row}) td"), strict=True))
        each = [
            json.loads(revdarts("evaluate", seed, "--data", corpus, "--json").out)["chrf"]
            for seed in (out / name).iterdir()
        ]
        assert (cells["run"], cells["seeds"]) == (str(out / name), "2")
        assert cells["chrF"] == f"{statistics.mean(each):.2f} ± {statistics.stdev(each):.2f}"
    assert texts_of(browser, "figcaption")[:2] == ["BLEU against MB of weights", "BLEU against sentences a second"]

    browser.execute_script("Plotly.Fx.hover(document.querySelector('.chart'), [{curveNumber: 0, pointNumber: 0}])")
    WebDriverWait(browser, 60).until(lambda _: texts_of(browser, ".hovertext .name") == [str(out / "random")])
    browser.execute_script("document.querySelector('details').open = true")
    wait_for_charts(browser)


def test_only_runs_that_differ_in_their_seed_alone_share_a_row(browser, retrain, tmp_path):
    runs = {"a": ["--seed", 1], "b": ["--seed", 2], "c": ["--seed", 3, "--set=retrain.training.dropout=0"]}
    for name, options in runs.items():
        revdarts(*retrain, "--genotype", "transformer", "--steps", 2, *options, "--out", tmp_path / name)
    revdarts("report", *runs, "a/best.h5", "--out", "r.html", cwd=tmp_path)
    show(browser, tmp_path / "r.html")
    assert texts_of(browser, "td:first-child") == ["a, b", "c", "a/best.h5"]


def test_a_search_that_is_running(browser, search, tmp_path):
    words = command(*search, "--steps", 100000, "--threads", 1, "--set=search.training.validate_every=2")
    with start(words, tmp_path / "search", lines=3) as process:
        try:
            revdarts("report", tmp_path / "search", "--out", tmp_path / "r.html")
            assert process.poll() is None
        finally:
            process.kill()
    show(browser, tmp_path / "r.html")
    assert texts_of(browser, ".unfinished") == ["Unfinished: the search was saved at step 0 of 100000."]
    assert len(texts_of(browser, ".nodes .chart")) == len(inspect(tmp_path / "search")["nodes"])


def test_misuse_is_refused_and_harms_nothing(model, tmp_path):
    assert "holds no run" in revdarts("report", tmp_path, "--out", tmp_path / "r.html", status=1).err
    assert "No such file" in revdarts("report", tmp_path / "absent", "--out", tmp_path / "r.html", status=1).err
    assert "ends in .html" in revdarts("report", model, "--out", model / "model.h5", status=2).err
    assert not list(tmp_path.iterdir())
