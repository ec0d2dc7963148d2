"""The syntax of flags, and the effect of those that steer the compiler."""

import json
import os
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ge import runtime
from ge.compiler import _pipeline
from ge.es import GraphBuilder
from ge.es.all import If, Relu
from ge.graph import Graph
from ge.pyatc._flags import ACCEPTED, REFUSED, flag_table
from ge_engine_cpu._target import host_target
from tests.atc.running import atc, attempt, compiled, ge, node, save_conv_norm, save_model
from tests.graph.graphs import branch

FUSION = "ConvBatchnormFusionPass"
PASSES = """
from ge.passes import PassStage, PatternFusionPass, pattern, register_fusion_pass

@register_fusion_pass(name="NeverMatches", stage=PassStage.BEFORE_INFER_SHAPE)
class NeverMatches(PatternFusionPass):
    @pattern
    def quotient(self, inputs):
        print("the pass speaks")
        return inputs[0] / inputs[1]

    def replacement(self, inputs):
        return inputs[0]
"""


@pytest.fixture(autouse=True)
def model(rng):
    save_conv_norm(rng)


def op_types(model):
    return [node.type for node in model.graph.ops]


def fusion_result(folder="."):
    return json.loads(Path(folder, "fusion_result.json").read_text())


def test_the_summary():
    out = attempt("--soc_version=Ascend910B1 --engine=host").out
    assert re.search(
        rf"Fusions +{FUSION} 1\n +Nodes +host 2\n.*was asked for\n +Memory +weights 1.8 KiB", out
    )
    assert re.search(r"Written +model.om \(", out)
    assert re.search("built for this CPU.*Ascend910B1 is only recorded", out)
    assert "\x1b" not in out and "Notice" not in out
    assert runtime.load("model.om").options["ge.socVersion"] == "Ascend910B1"


@pytest.mark.parametrize(
    "flags, row",
    [
        ("--input_shape=x:1~4,3,8,8", "Ranges +x_0 1~4\n"),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=1,2", "Gears +batch = 1; 2\n"),
        ("--input_shape=x:-1,3,8,8 --dynamic_dims=1;2;3;4;5;6;7;8;9", "6; 7; and 2 more\n"),
    ],
)
def test_the_summary_says_which_sizes_are_allowed(flags, row):
    assert re.search(row, attempt(f"{flags} --engine=host").out)


@pytest.mark.parametrize("flag", ["--help", "-help", "--h", "-h"])
def test_help_names_every_flag(flag):
    result = atc(flag)
    assert (result.status, result.out.splitlines()[1]) == (0, "usage: atc <args>")
    assert set(re.findall(r"--(\w+)", result.out)) >= {*flag_table(), *REFUSED}


def test_the_manual_names_every_flag():
    manual = (Path(__file__).parents[2] / "docs" / "options.md").read_text(encoding="utf-8")
    assert set(re.findall(r"--(\w+)", manual)) >= {*flag_table(), *REFUSED}


def test_flags_without_effect_are_named_in_one_notice():
    names = [flag.name for flag in ACCEPTED] + ["json"]
    out = attempt(" ".join(f"--{name}=1" for name in names) + " --precision_mode=force_fp16").out
    (notice,) = (line for line in out.splitlines() if line.startswith("Notice"))
    assert re.findall(r"--(\w+)", notice) == [*names, "precision_mode"]


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--{name}=file" for name in REFUSED),
        *("--mode=30", "--framework=0", "--model=model.prototxt"),
        *("--deterministic_level=2", "--deterministic_level=3"),
        "--is_input_adjust_hw_layout=true --input_fp16_nodes=x",
        "--is_output_adjust_hw_layout=false,true --out_nodes=y",
    ],
)
def test_refusals_give_the_reason(flags):
    result = attempt(flags)
    assert result.code == "E10055" and re.search("is not supported: .{20}", result.out)


@pytest.mark.parametrize(
    "flags, code, words",
    [
        ("--imput_shape=x:1", "E10003", "Did you mean --input_shape?"),
        ("--device 0", "E10003", "no flag --device"),
        ("--dynamic=1", "E10003", "--dynamic_batch_size, --dynamic_image_size"),
        ("stray", "E10003", "'stray'"),
        ("\N{EM DASH}log=info", "E10003", "two plain dashes"),
        ("--log", "E10004", "--log needs a value"),
        ("--log=loud", "E10010", "debug|info"),
        ("--input_format=CHW", "E10001", "NCHW"),
        ("--oo_constant_folding=yes", "E10005", "false|true"),
        ("--disable_reuse_memory=2", "E10006", "0|1"),
        ("--multi_stream_parallel_mode=LoadBalance:65", "E10001", "LoadBalance:N"),
        ("--precision_mode=force_fp32 --precision_mode_v2=origin", "E10047", "exclude"),
        ("--model=model.bin", "E10007", "--framework"),
        ("--model=missing.onnx", "E10410", "missing.onnx"),
        ("--output=out/", "E10022", "no file name"),
        (f"--output={'a' * 300}", "E10021", "too long"),
        ("--export=model.onnx", "E13000", "overwrite"),
        ("--export=model.txt", "E10001", ".air"),
        ("--engine=npu", "E10001", "host"),
    ],
    ids=lambda value: value[:40],
)
def test_a_slip_has_its_code_and_is_named(flags, code, words):
    result = attempt(flags)
    assert (result.status, result.code, words in result.out) == (255, code, True), result.out
    assert not Path("model.om").exists()


def test_a_line_cut_by_an_unquoted_semicolon():
    result = atc("--model=model.onnx --input_shape=a:1,128")
    assert (result.code, "Quote it" in result.out) == ("E10054", True)


def test_the_last_of_a_repeated_flag_wins_and_a_windows_line_end_is_dropped():
    assert attempt("--output=first '--output=输出 1/second.om\r'").status == 0
    assert [str(path.as_posix()) for path in Path().rglob("*.om")] == ["输出 1/second.om.om"]


@pytest.mark.parametrize(
    "flags, switches, fused",
    [
        ("", None, True),
        ("--oo_level=O1", None, False),
        (f"--optimization_switch={FUSION}:off", None, False),
        ("", f"{FUSION}:off", False),
        ("", '{"Switch": {"GraphFusion": {"ALL": "off"}}}', False),
        (f"--optimization_switch={FUSION}:on", f"{FUSION}:off", True),
    ],
)
def test_fusion_switches(flags, switches, fused):
    if switches:
        Path("switches.cfg").write_text(switches)
        flags += " --fusion_switch_file=switches.cfg"
    assert len(op_types(compiled(flags))) == (2 if fused else 3)
    (result,) = fusion_result()
    counts = {"effect_times": "1", "match_times": "1"} if fused else None
    assert (result["session_and_graph_id"], result["graph_fusion"].get(FUSION)) == ("0_0", counts)


def test_where_and_whether_the_fusion_result_is_written(monkeypatch):
    compiled("--export_compile_stat=0")
    monkeypatch.setenv("ASCEND_WORK_PATH", "work")
    folder = Path("work", "FE", str(os.getpid()))
    assert attempt("--engine=npu").status and not folder.exists()
    assert attempt("--engine=npu --export_compile_stat=2").status
    assert FUSION in fusion_result(folder)[0]["graph_fusion"]
    assert not Path("fusion_result.json").exists()


def test_a_user_pass_that_matched_nothing_is_named(monkeypatch):
    from ge.passes import clear_registered_passes

    Path("mine.py").write_text(PASSES)
    monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", "mine.py")
    try:
        out = attempt().out
    finally:
        clear_registered_passes()
    assert "the pass speaks" in out
    assert re.findall(r"Note: pass '(\w+)' \(from .*mine.py\) matched nothing", out) == [
        "NeverMatches"
    ]


def test_constant_folding():
    save_model(
        [node("Neg", "c", "d"), node("Add", "x d", "y")], {"x": [1]}, ["y"], {"c": np.float32([1])}
    )
    assert op_types(compiled()) == ["Add"]
    assert op_types(compiled("--oo_constant_folding=0")) == ["Neg", "Add"]


def test_dead_code_elimination():
    builder = GraphBuilder()
    x, always = builder.create_input(0, shape=[2]), builder.create_scalar_int32(1)
    chosen = If(always, [x], 1, branch("then", Relu), branch("else", lambda t: t * 2.0))
    builder.build_and_reset(chosen).save_to_air("model.air")
    assert op_types(compiled("--model=model.air")) == ["Relu"]
    assert op_types(compiled("--model=model.air --oo_dead_code_elimination=false")) == ["If"]


@pytest.mark.parametrize(
    "mode, order", [("0", "acbde"), ("1", "abcde"), ("2", "cdabe"), ("3", "acdbe")]
)
def test_sorting_modes(mode, order):
    steps = {
        "a": ("Sin", "x"),
        "c": ("Cos", "x"),
        "d": ("Abs", "c"),
        "b": ("Neg", "a"),
        "e": ("Sub", "d b"),
    }
    save_model(
        [node(type, inputs, name, name) for name, (type, inputs) in steps.items()],
        {"x": [2]},
        ["e"],
    )
    model, x = compiled(f"--topo_sorting_mode={mode}"), np.float32([1, 2])
    assert "".join(each.name for each in model.graph.ops) == order
    np.testing.assert_allclose(model.run([x])[0], abs(np.cos(x)) + np.sin(x), rtol=1e-5)


@pytest.mark.parametrize(
    "setting, pattern", [("1", "weight_" + "?" * 64), ("2", "model_weight_combined")]
)
def test_external_weights(setting, pattern):
    x = np.ones((1, 3, 8, 8), np.float32)
    expected, size = compiled().run([x])[0], Path("model.om").stat().st_size
    np.testing.assert_array_equal(compiled(f"--external_weight={setting}").run([x])[0], expected)
    assert list(Path("weight").glob(pattern)) and Path("model.om").stat().st_size < size


def save_product(rng):
    x, w = (rng.standard_normal(shape, np.float32) for shape in ((96, 512), (512, 256)))
    nodes = [node("MatMul", "x w", "y"), node("ReduceSum", "y", "total")]
    save_model(nodes, {"x": list(x.shape)}, ["y", "total"], {"w": w})
    return x, w


@pytest.mark.skipif(not host_target().has("avx512bf16"), reason="this CPU has no bfloat16 products")
@pytest.mark.parametrize(
    "flag, operand_type",
    [
        ("--precision_mode=allow_fp32_to_bf16", ml_dtypes.bfloat16),
        ("--precision_mode=allow_mix_precision_bf16", ml_dtypes.bfloat16),
        ("--precision_mode_v2=mixed_bfloat16", ml_dtypes.bfloat16),
        ("--precision_mode=force_fp16", np.float32),
    ],
)
def test_precision_modes(rng, flag, operand_type):
    x, w = save_product(rng)
    left, right = (operand.astype(operand_type).astype(np.float64) for operand in (x, w))
    np.testing.assert_allclose(compiled(flag).run([x])[0], left @ right, atol=1e-3)


@pytest.mark.parametrize("flag", ["--deterministic=true", "--deterministic_level=1"])
def test_deterministic_results_repeat_across_compilations_and_threads(rng, flag):
    (x, _), seen = save_product(rng), set()
    for threads in (1, 3):
        model = compiled(flag)
        model.threads = threads
        seen |= {b"".join(result.tobytes() for result in model.run([x])) for _ in range(5)}
    assert len(seen) == 1


@pytest.mark.parametrize(
    "flag, side_by_side",
    [
        ("", True),
        ("--enable_single_stream=1", False),
        ("--multi_stream_parallel_mode=MainStream:1", False),
    ],
)
def test_streams(rng, flag, side_by_side):
    nodes = [node("MatMul", f"x w{n}", f"y{n}") for n in range(24)]
    weights = {f"w{n}": rng.standard_normal((64, 64), np.float32) for n in range(24)}
    save_model(nodes, {"x": [4, 64]}, [each.output[0] for each in nodes], weights)
    streams = re.search(r"stream_num\[(\d+)", attempt(f"{flag} --display_model_info=1").out)
    assert (int(streams[1]) > 1) == side_by_side
    assert streams[0] in atc("--mode=6 --om=model.om").out
    assert ("Streams" in ge("bench model.om --profile --runs 1 --json").out) == side_by_side


@pytest.mark.skipif(not host_target().has("avx2"), reason="needs an x86 CPU")
def test_bfloat16_on_a_cpu_without_it_gives_a_warning(monkeypatch):
    monkeypatch.setenv("GE_CPU_TARGET", "avx2")
    assert attempt("--precision_mode=allow_fp32_to_bf16").out.count("has no bfloat16") == 1


def test_the_engine_can_be_chosen():
    assert list(compiled("--engine=host").summary()["engines"]) == ["host"]
    assert list(compiled("--engine=cpu").summary()["engines"]) == ["cpu"]


def test_memory_reuse_can_be_switched_off(monkeypatch):
    nodes = [node("MatMul", f"t{n} w", f"t{n + 1}", f"product{n}") for n in range(6)]
    save_model(nodes, {"t0": [32, 32]}, ["t6"], {"w": np.eye(32, dtype=np.float32)})
    shared, apart = (compiled(f).summary()["arena_bytes"] for f in ("", "--disable_reuse_memory=1"))
    monkeypatch.setenv("OP_NO_REUSE_MEM", "product0")
    assert shared < compiled().summary()["arena_bytes"] < apart


@pytest.mark.parametrize("suffix", [".air", ".onnx"])
def test_an_export_is_the_optimised_graph(rng, suffix):
    x = rng.standard_normal((1, 3, 8, 8), np.float32)
    expected = compiled(f"--export=out/fused{suffix}").run([x])[0]
    again = compiled(f"--model=out/fused{suffix} --oo_level=O1")
    assert (op_types(again), again.outputs[0].name) == (["Conv2D", "Relu"], "y")
    np.testing.assert_allclose(again.run([x])[0], expected, rtol=1e-5, atol=1e-5)


def test_an_air_export_refuses_operators_that_ge_lacks():
    nodes = [node("SequenceConstruct", "x x", "y", "pair")]
    save_model(nodes, {"x": [2]}, ["y"])
    result = attempt("--export=out.air")
    assert (result.code, "'pair'" in result.out) == ("E10055", True)
    assert not Path("out.air").exists() and not Path("model.om").exists()


def test_an_air_export_does_not_carry_the_gears_of_one_compilation():
    compiled("--input_shape=x:-1,3,8,8 --dynamic_batch_size=1,2 --export=out.air")
    graph = Graph()
    graph.load_from_air("out.air")
    assert set(graph.attrs) == {"_onnx_opset", "_onnx_output_axes"}
    assert compiled("--model=out.air --input_shape=x:3,3,8,8").outputs[0].shape == (3, 16, 6, 6)


@pytest.mark.parametrize(
    "flag", ["--verify", "--verify_inputs=a.npz", "--explain=P", "--report=r.html"]
)
def test_a_check_that_no_plugin_makes_fails(monkeypatch, flag):
    monkeypatch.setattr(type(_pipeline.plugins()), "results", lambda *args, **kwargs: iter(()))
    result = attempt(flag)
    assert (result.code, flag.partition("=")[0] in result.out) == ("E10055", True)


def test_the_notes_of_an_observer_are_printed(monkeypatch):
    plugins = type(_pipeline.plugins())
    results = plugins.results

    def with_an_observer(self, hook, **arguments):
        if hook != "ge_observe_compilation":
            return results(self, hook, **arguments)
        compilation = arguments["compilation"]
        compilation.facts["observed_options"] = ["ge.verify"]
        return [
            lambda _: compilation.facts.update(notes=[f"saw {compilation.options['ge.verify']}"])
        ]

    monkeypatch.setattr(plugins, "results", with_an_observer)
    assert "\nsaw true\n" in attempt("--verify --log=null").out


RAW = {
    "compile options": {
        "graph": {"ge.oo.level": "O1", "ge.jit_compile": "0"},
        "global": {"ge.oo.level": "O3", "ge.outputDatatype": "FP16"},
    },
    "execute options": {"anything": "goes"},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_raw_options_rank_below_the_command_line(encoding):
    Path("选项 1.json").write_text(json.dumps(RAW, indent="\t"), encoding, newline="\r\n")
    model = compiled("'--raw_ge_options=选项 1.json'")
    assert (len(op_types(model)), model.outputs[0].dtype) == (4, np.float16)
    assert "ge.jit_compile" in attempt("'--raw_ge_options=选项 1.json' --output_type=FP32").out
    assert runtime.load("model.om").outputs[0].dtype == np.float32


@pytest.mark.parametrize(
    "text, code, words",
    [
        ("{\n// a comment\n}", "E10032", "line 2"),
        ('{\n"compile option": {}}', "E10032", "line 2"),
        ("[]", "E10032", "line 1"),
        ('{"compile options": {"graph": {\n"ge.oo.level": []}}}', "E10032", "line 2"),
        ('{"compile options": {"graph": {\n"ge.oo.level": "O2"}}}', "E10001", "line 2"),
        ('{"compile options": {"graph": {\n"ge.typo": "1"}}}', "E10055", "line 2: unknown option"),
    ],
)
def test_a_bad_options_file_is_refused_by_line(text, code, words):
    Path("raw.json").write_text(text)
    result = attempt("--raw_ge_options=raw.json")
    assert (result.code, words in result.out) == (code, True), result.out


def test_an_unknown_raw_option_can_be_made_to_warn():
    Path("raw.json").write_text('{"Compile Options": {"Graph": {"ge.typo": "1"}}}')
    result = attempt("--raw_ge_options=raw.json --raw_ge_options_ignore_unsupported=true")
    assert result.status == 0 and re.search("Warning: .*'ge.typo'", result.out)
