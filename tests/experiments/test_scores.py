"""Our scores against sacreBLEU's."""

import json
import random

import pytest
from conftest import revdarts
from sacrebleu.metrics import BLEU, CHRF

PIECES = [
    *"the The cat sat on mat Straße İstanbul ΟΔΟΣ l'eau well-known 3.14 1,000 5-6 a.b .5 7. ... ,, (x) $9 a/b".split(),
    *"&quot; &amp;lt; &gt; <skipped> 中文 字，。 カな 𠀀 “q” — € ＡＢ ⺀ ☀ e\u0301".split(),
    *["\t", "\u00a0", "\u2028", "\u3000", "\x1c", "\x85", "\u200b", ""],
]


def noisy_corpus(seed, lines, longest):
    draw = random.Random(seed)
    references = [draw.choices(PIECES, k=draw.randint(0, longest)) for _ in range(lines)]
    hypotheses = [
        [draw.choice(PIECES) if draw.random() < 0.2 else piece for piece in line if draw.random() < 0.95]
        for line in references
    ]
    return [
        ["".join(piece + " " * (len(piece) != 3) for piece in line) for line in side]
        for side in (hypotheses, references)
    ]


def ours(hypotheses, references, folder, *options):
    (folder / "reference").write_bytes("".join(line + "\n" for line in references).encode())
    text = "".join(line + "\n" for line in hypotheses)
    return json.loads(revdarts("score", "--reference", folder / "reference", "--json", *options, stdin=text).out)


def assert_equal_scores(hypotheses, references, folder, tokenize="13a", lowercase=False):
    found = ours(hypotheses, references, folder, "--tokenize", tokenize, *["--lowercase"] * lowercase)
    for name, metric in [("bleu", BLEU(tokenize=tokenize, lowercase=lowercase)), ("chrf", CHRF(lowercase=lowercase))]:
        assert found[name] == pytest.approx(metric.corpus_score(hypotheses, [references]).score, abs=1e-9)
        assert str(metric.get_signature()).startswith(found[f"{name}_signature"] + "|version")


@pytest.mark.parametrize("tokenize", ["13a", "none", "zh", "char"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_noisy_text(tokenize, lowercase, tmp_path):
    assert_equal_scores(*noisy_corpus(1, 400, 15), tmp_path, tokenize, lowercase)


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [("", "a"), ("a", ""), ("a b", "a b"), ("v w x y", "a b c d"), ("a x b y c", "a b c"), ("a b c d", "a b c d e f")],
)
def test_orders_without_matches(hypothesis, reference, tmp_path):
    assert_equal_scores([hypothesis], [reference], tmp_path)


def test_the_chinese_tokeniser_on_every_character(tmp_path):
    line = "".join(f"a{chr(code)}" for code in range(0x20, 0x10000) if not 0xD800 <= code < 0xE000)
    assert_equal_scores([line + " x"], [line], tmp_path, "zh")


def test_exact_match_ignores_spacing_only(tmp_path):
    assert ours(["a  b ", "a b", "ab", "A b"], ["a b"] * 4, tmp_path)["exact"] == 50
