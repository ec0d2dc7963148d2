import json
import re
from pathlib import Path

import pytest

from ge.graph import DumpFormat
from tests.atc.running import atc, attempt, compiled, node, save_conv_norm, save_model
from tests.graph.graphs import chain

LOG_LINE = r"\[(\w+)\] GE\(\d+,.+\):\d{4}-\d\d-\d\d-\d\d:\d\d:\d\d\.\d{3}\.\d{3} \[\w+\.py:\d+\]"


@pytest.fixture(autouse=True)
def model(rng):
    save_conv_norm(rng)


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def json_ops(flags):
    assert atc(f"{flags} --json=out.json").status == 0
    return {op["name"]: op for op in read("out.json")["graph"][0]["op"]}


def test_a_compiled_model_as_json():
    compiled()
    ops = json_ops("--mode=1 --om=model.om").values()
    assert [op["type"] for op in ops if op["type"] != "Const"] == [
        "Data",
        "Conv2D",
        "Relu",
        "NetOutput",
    ]


def test_a_source_model_as_json_has_shapes_if_asked():
    plain, shaped = (
        json_ops(f"--mode=1 --om=model.onnx --framework=5 --dump_mode={n}") for n in "01"
    )
    assert plain["Conv_0"]["attr"]["data_format"] == {"s": "NCHW"} and "Norm_1" in plain
    assert plain["Relu_2"]["output_desc"][0]["shape"] == {}
    assert shaped["Relu_2"]["output_desc"][0]["shape"] == {"dim": [1, 16, 6, 6]}


def test_a_dump_as_json():
    Path("dump.txt").write_text(chain().dump_to_stream(DumpFormat.kTxt))
    add = json_ops("--mode=5 --om=dump.txt")["Add_2"]
    assert (add["input"], add["input_desc"][1]["dtype"]) == (["Relu_0:0", "Const_1:0"], "DT_FLOAT")
    for other in (DumpFormat.kReadable, DumpFormat.kOnnx):
        Path("dump.txt").write_text(chain().dump_to_stream(other))
        assert atc("--mode=5 --om=dump.txt --json=out.json").code == "E13018"


def test_checking_writes_a_report_and_no_model():
    assert atc("--mode=3 --model=model.onnx").status == 0
    report = read("check_result.json")
    assert (report["result"], report["errors"], report["operators"]["Conv2D"]) == ("success", [], 1)
    assert list(Path().glob("*.om")) == []


@pytest.mark.parametrize("mode", "03")
def test_a_model_that_does_not_parse_leaves_a_report(monkeypatch, mode):
    save_model([node("Swish", "x", "y", "act", domain="acme")], {"x": [1]}, ["y"])
    monkeypatch.setenv("ASCEND_WORK_PATH", "work")
    for flag, path in (("", "work/check_result.json"), ("--check_report=mine.json", "mine.json")):
        result = attempt(f"--mode={mode} {flag}")
        (error,) = read(path)["errors"]
        assert error["code"] == result.code and "Swish" in error["message"]


def test_model_information():
    at_once = attempt("--soc_version=Ascend310 --display_model_info=1").out.splitlines()[-7:-1]
    later = atc("--mode=6 --om=model.om").out.splitlines()[1:-1]
    assert at_once == later
    assert re.fullmatch("=+ Display Model Info start =+", later[0])
    assert later[1].startswith("Original Atc command line: atc --model=model.onnx --output=model")
    assert re.fullmatch(
        r"system info: atc_version\[.+\], soc_version\[Ascend310\], framework_type\[Onnx\]",
        later[2],
    )
    assert f"weight_size[{(16 * 27 + 16) * 4} B]" in later[3]
    assert later[4].startswith("om info: modeldef_size[")


@pytest.mark.parametrize(
    "flags", ["--mode=1 --om=m.om", "--mode=5 --json=j", "--mode=6", "--mode=3"]
)
def test_each_mode_has_its_required_flags(flags):
    assert atc(flags).code == "E10007"


def test_the_log_goes_to_a_file_only_when_asked(home):
    compiled()
    compiled("--log=error")
    assert not home.exists()
    assert not re.search(LOG_LINE, attempt("--log=info").out)
    attempt("--log=error --model=missing.onnx")
    (path,) = (home / "ascend" / "log").iterdir()
    text = path.read_text(encoding="utf-8")
    assert set(re.findall(LOG_LINE, text)) == {"INFO", "ERROR"}
    assert "ConvBatchnormFusionPass" in text and "E10410" in text


@pytest.mark.parametrize(
    "flag, variable, levels",
    [
        ("", "", set()),
        ("--log=debug", "3", {"DEBUG", "INFO"}),
        ("", "1", {"INFO"}),
        ("--log=null", "0", set()),
    ],
)
def test_the_log_on_the_terminal(monkeypatch, home, flag, variable, levels):
    monkeypatch.setenv("ASCEND_SLOG_PRINT_TO_STDOUT", "1")
    monkeypatch.setenv("ASCEND_GLOBAL_LOG_LEVEL", variable)
    assert set(re.findall(LOG_LINE, attempt(flag).out)) == levels
    assert not home.exists()


def test_a_bad_log_level_in_the_environment(monkeypatch):
    monkeypatch.setenv("ASCEND_GLOBAL_LOG_LEVEL", "loud")
    assert attempt().code == "E13024"


def test_a_log_that_cannot_be_written_costs_one_warning(home):
    home.write_text("a file where a folder should be")
    result = attempt("--log=debug")
    assert (result.status, result.out.count("Warning: cannot write the log")) == (0, 1)
