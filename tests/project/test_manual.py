"""The Python blocks of each page run in order, as one program, and assert their own results."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import onnx
import onnx.parser
import pytest

import acl
from ge.compiler import compile, optimize
from ge.error import GeError
from ge.es.all import Relu, Swish
from tests.atc.running import atc, ge
from tests.hooks.distributions import write
from tests.passes.harness import rule, trace
from tests.project.guides import assert_shown, follow

ROOT = Path(__file__).parents[2]
HEADER = '<ir_version: 8, opset_import: ["" : 17, "acme.audio" : 1]> m (float[2] x) => (float[2] y)'


def text_of(page):
    return (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def run(*blocks):
    script = write(Path("page.py"), "\n".join(blocks))
    return subprocess.check_output([sys.executable, script], text=True)


def save_onnx(body):
    onnx.save(onnx.parser.parse_model(HEADER + body), "model.onnx")


WITH_COMMANDS = ["slow-models", "parser-plugins", "front-ends"]
TESTED_APART = {
    "tutorial",
    "wrong-results",
    "hooks",
    "operators",
    "onnx",
    *WITH_COMMANDS,
}
PAGES = [
    pytest.param(path.stem, marks=[pytest.mark.models] * (path.stem == "pytorch"))
    for path in sorted(ROOT.glob("docs/*.md"))
    if code_of(path.stem) and path.stem not in TESTED_APART
]


@pytest.mark.parametrize("page", PAGES)
def test_the_code_on_a_page_runs(page):
    if page in ("acl", "ais-bench"):
        save_onnx("{ y = Neg(x) }")
        compile("model.onnx").save("model.om")
    if page == "engines":  # what installing the page's package would do
        write(Path("page-1.dist-info/METADATA"), "Name: page\nVersion: 1\n")
        write(Path("page-1.dist-info/entry_points.txt"), "[ge.plugins]\npage = __main__\n")
    run(*code_of(page))


@pytest.mark.parametrize("page", WITH_COMMANDS)
def test_the_commands_of_a_guide_print_what_it_shows(page):
    assert_shown(text_of(page), follow(text_of(page)))


def test_the_pass_in_the_readme_gets_its_verdict():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    save_onnx("{ [gate] s = Sigmoid(x) \n [product] y = Mul(x, s) }")
    assert_shown(readme, follow(readme))


def test_ci_runs_the_readmes_command_for_the_tests():
    (command,) = re.findall(r"^python3 .*nox.*", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci/run").read_text("utf-8").splitlines()


def test_every_example_is_in_the_index():
    index = (ROOT / "examples/README.md").read_text(encoding="utf-8")
    listed = {link.partition("/")[0] for link in re.findall(r"\]\((\w[^)]*)\)", index)}
    assert listed == {path.name for path in ROOT.glob("examples/[a-z]*")} - {"README.md"}


def test_every_page_that_a_file_cites_exists():
    patterns = ["*.py", "*.toml", "examples/**/*.md", "p*/*/*.md", "p*/*/src/**/*.py"]
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        for page in re.findall(r"docs/[\w-]+\.md", path.read_text(encoding="utf-8")):
            assert (ROOT / page).exists(), f"{path} cites {page}"


@pytest.mark.parametrize("page", ["es", "passes"])
def test_a_page_asserts_its_results(page):
    assert "assert " in "".join(code_of(page))


def test_the_declared_operator():
    assert run(code_of("custom-operators")[1]).splitlines() == ["float32[2*n]", "[1. 1. 2. 2.]"]


def test_the_converter_in_the_guide_to_parser_plugins(install):
    saving, _, checking, converter = code_of("parser-plugins")
    install("gain", "ge.plugins", converter)
    exec(saving + checking.replace("import gain_plugin", ""), {})


def test_exporting_with_a_rule_of_ones_own(install):
    *_, exporting, rule = code_of("onnx")
    install("acme", "ge.plugins", rule)
    save_onnx("{ s = Sigmoid(x) \n y = Mul(x, s) }")
    scope = {}
    exec(exporting, scope)
    assert onnx.load("optimised.onnx").opset_import[0].version == 23

    scope["export"](optimize(trace(Swish, [2])), "acme.onnx", domains=["acme"])
    assert [(n.domain, n.op_type) for n in onnx.load("acme.onnx").graph.node] == [("acme", "Silu")]


def test_the_tutorial(tmp_path, monkeypatch):
    module, test, model = code_of("tutorial")
    write(tmp_path / "my_passes.py", module)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        runpy.run_path(str(write(tmp_path / "test.py", test)))["test_silu_becomes_swish"]()
    finally:
        sys.modules.pop("my_passes", None)
    exec(model, {})
    assert [node.type for node in optimize("model.onnx").ops] == ["Swish", "Sigmoid", "Mul"]


def test_the_guide_to_wrong_results(monkeypatch):
    wrong_pass, model = code_of("wrong-results")
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", str(write(Path("no_clip.py"), wrong_pass)))
    exec(model, {})
    text = text_of("wrong-results")
    results = []
    for program, line in re.findall(r"^(atc|ge) (.*)", text, re.MULTILINE):
        results.append({"atc": atc, "ge": ge}[program](line))
        if "NoClip:off" in line:
            monkeypatch.delenv("ASCEND_GE_PY_PASS_PATH")

    assert [bool(result.status) for result in results] == [True, True, False, False, True]
    printed = " ".join(" ".join(result.out for result in results).split())
    for block in re.findall(r"^```text\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        for line in block.splitlines():
            assert " ".join(line.split()).removesuffix("...").split("(from")[0] in printed


def test_the_plugins_of_the_hook_reference(install, capsys):
    install("printer", "ge.plugins", "\n".join(code_of("hooks")))
    with pytest.raises(GeError, match=r"acme\.tileRows is 'many'"):
        optimize(trace(lambda x: Relu(x)), {"acme.tileRows": "many"})
    optimize(trace(lambda x: Relu(x)), passes=[rule(lambda x: Relu(x), lambda x: x * x)])
    assert "Mine ['Mul']" in capsys.readouterr().out


@pytest.mark.parametrize("module", [acl, acl.rt, acl.mdl, acl.util, acl.media])
def test_every_function_of_acl_is_listed(module):
    words = set(re.findall(r"`(?:acl\.)?(\w+)`", text_of("acl") + text_of("acl-media")))
    words |= {a + b for a in words for b in words if a.endswith("_") or b.startswith("_")}
    assert {name.removeprefix("dvpp_") for name in module.__all__} - words == set()


def test_the_quickstart_takes_a_users_model():
    model = ROOT / "tests/data/onnx-cases/conv_bn_shared_weights/model.onnx"
    command = [sys.executable, ROOT / "examples/quickstart.py"]
    output = subprocess.check_output([*command, model], text=True)
    assert "ConvBatchnormFusionPass x2" in output
    assert "matches the host engine" in output
    failed = subprocess.run([*command, "absent.onnx"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr) == (1, "")
    assert "absent.onnx" in failed.stdout
