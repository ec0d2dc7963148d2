import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ge.compiler import compile
from ge.es import all as op
from ge.testing import VerificationError, trace
from tests.atc.running import atc, save_conv_norm
from tests.testing.building import named, rule

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
HOSTILE = "</script><img src=x onerror=\"document.title='owned'\"> /*data*/"

in_a_browser = pytest.mark.skipif(BROWSER is None, reason="needs Chromium")


def data():
    page = Path("report.html").read_text("utf-8")
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])


def drawn():
    """The page's elements once its script has run, without the script and its data."""
    flags = [
        *QUIET.split(),
        "--disable-component-update",
        "--disable-sync",
        "--user-data-dir=profile",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = [BROWSER, *flags, "--dump-dom", Path("report.html").resolve().as_uri()]
    page = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=120).stdout
    assert "data-drawn-after-ms" in page, "the script did not reach its end"
    return re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)


def test_the_page_has_passes_rewrites_verdicts_engines_and_the_arena(rng):
    save_conv_norm(rng)

    result = atc("--model=model.onnx --output=model --verify --report=report.html")

    found = data()
    assert "The report is in report.html" in result.out
    (fusion,) = (entry for entry in found["passes"] if entry["rewrites"])
    assert fusion["name"] == "ConvBatchnormFusionPass" and fusion["seconds"] > 0
    (rewrite,) = found["rewrites"]
    assert rewrite["verdict"]["status"] == found["ending"]["status"] == "passed"
    assert [box[2] for box in rewrite["before"] if box[0] == "removed"] == ["Norm_1"]
    assert "Norm_1" not in [box[2] for box in rewrite["after"]]
    assert [(row[1], row[3]) for row in found["model"]["nodes"]] == [
        ("Conv2D", "cpu"),
        ("Relu", "cpu"),
    ]
    assert found["model"]["timeline"]
    assert not re.search(r"\b(src|href)=|url\(|@import", Path("report.html").read_text("utf-8"))


def test_without_verify_nothing_is_called_passed(rng):
    save_conv_norm(rng)

    atc("--model=model.onnx --output=model --report=report.html")

    assert [rewrite["verdict"]["status"] for rewrite in data()["rewrites"]] == ["unchecked"]


def test_another_kind_of_file_is_not_overwritten(rng):
    save_conv_norm(rng)

    assert "must end in .html" in atc("--model=model.onnx --output=m --report=model.onnx").out


@in_a_browser
def test_a_failed_rewrite_is_drawn_and_names_stay_text():
    graph = trace(lambda x: op.Abs(x, node_name=HOSTILE), (4, 4))
    wrong = named("Wrong", rule(lambda a: op.Abs(a), lambda a: op.Relu(a)))
    with pytest.raises(VerificationError):
        compile(graph, {"ge.verify": "true", "ge.report": "report.html"}, passes=[wrong])

    page = drawn()

    assert '<p id="outcome" class="failed">' in page and ">Relu</text>" in page
    assert "<img" not in re.sub('"[^"]*"', "", page) and HOSTILE in html.unescape(page)


@in_a_browser
def test_a_model_of_5000_nodes_puts_only_the_rows_in_view_on_the_page():
    def chain(x):
        for _ in range(1250):
            x = op.Sin(op.Neg(op.Neg(op.Cos(x))))
        return x

    cancel = named("NegNeg", rule(lambda a: op.Neg(op.Neg(a)), lambda a: a))
    compile(trace(chain, (2,)), {"ge.report": "report.html", "ge.engine": "host"}, passes=[cancel])

    page = drawn()

    assert "5000 → 2500 operators" in page and len(data()["rewrites"]) == 1250
    assert page.count("<") < 1500 and Path("report.html").stat().st_size < 2**20
