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

USER = """
const say = (value) => document.body.append(`[[${value}]]`);
const click = (selector, text) => [...document.querySelectorAll(selector)]
  .find((each) => each.textContent.includes(text)).dispatchEvent(new MouseEvent("click"));
"""

in_a_browser = pytest.mark.skipif(BROWSER is None, reason="needs Chromium")


def data():
    page = Path("report.html").read_text("utf-8")
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])


def drawn(steps=""):
    """The page's elements once its script has run, without the script and its data.

    `steps` is JavaScript that acts as the user. It sees `click(selector, text)` and `say(value)`.
    """
    report = Path("report.html").read_text("utf-8")
    Path("used.html").write_text(f"{report}<script>{USER}{steps}</script>", "utf-8")
    flags = [
        *QUIET.split(),
        "--disable-component-update",
        "--disable-sync",
        "--user-data-dir=profile",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = [BROWSER, *flags, "--dump-dom", Path("used.html").resolve().as_uri()]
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
def test_a_user_zooms_and_walks_from_a_rewrite_and_from_a_near_miss():
    def wide(x):
        return op.AddN([op.Sin(x * float(n)) for n in range(2, 14)], N=12)

    def model(x):
        x = op.Abs(op.Relu(op.Cos(op.Exp(x, node_name="first"))))
        return op.Abs(op.Tanh(wide(x)))

    passes = [
        named("Wide", rule(wide, lambda a: wide(a) + 0.0)),
        named("Mine", rule(lambda a: op.Abs(op.Relu(a)), lambda a: op.Relu(a))),
    ]
    options = {"ge.report": "report.html", "ge.timePasses": "true", "ge.explain": "Mine"}
    compile(trace(model, ("batch", 3)), options, passes=passes)

    page = drawn("""
        const frame = $("before").getBoundingClientRect();
        const isWhole = () => [...document.querySelectorAll("#before rect")]
          .map((box) => box.getBoundingClientRect())
          .every((box) => box.left >= frame.left && box.right <= frame.right);
        say(isWhole()); click("#before button", "+"); say(isWhole());
        click("#before button", "Fit"); say(isWhole());
        click("#rewrites .row", "Abs"); say($("facts").textContent);
        click("#before .box", "Cos"); click("#around .box", "Exp");
        say($("node-facts").textContent);
        click("#rewrites .row", "≈"); say($("verdict").textContent);
        click("#before .box", "Abs"); say($("around").textContent);
    """)

    *whole, facts, neighbour, miss, around = re.findall(r"\[\[(.*?)\]\](?=\[\[|\s*<)", page, re.S)
    assert whole == ["true", "false", "true"]
    assert re.search(r"building\.py:\d+(?s:.*)x the speed.*kernel \d+ of \d+ \(.*Relu", facts)
    assert "first (Exp)" in neighbour
    assert "is no Relu" in miss and "Tanh" in around and "[batch, 3]" in around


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
    assert page.count("<") < 1500 and Path("report.html").stat().st_size < 2**21
