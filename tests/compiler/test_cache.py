"""The compile cache: equal compilations hit, and a change to any part of the key misses."""

import json
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

from ge.cli import main
from ge.compiler import compile
from ge.compiler._cache import code, keys, store
from ge.error import GeError, GeWarning
from ge.es import GraphBuilder
from ge.es.all import LeakyRelu
from ge.ge_global import GeApi
from ge.graph import Tensor
from ge.hooks import ModelBuilt, _provenance
from ge.session import Session
from tests.hooks.distributions import write

X = np.array([1, -2], np.float32)
HOST = {"ge.engine": "host"}  # the quickest to compile

SCALING_PASS = """
    import json, os
    import numpy as np
    from ge.graph import Tensor
    from ge.passes import FusionBasePass, PassStage, register_fusion_pass
    {top}

    @register_fusion_pass(name="Scale", stage=PassStage.AFTER_INFER_SHAPE)
    class Scale(FusionBasePass):
        def run(self, graph, context):
            for node in graph.nodes:
                if node.type == "Const":
                    node.set_attr("value", Tensor.from_numpy(np.full(2, {factor}, np.float32)))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("GE_CACHE_MB", raising=False)
    registered = []  # other tests have registered things in this process
    monkeypatch.setattr(_provenance, "registered_by_program", registered)
    monkeypatch.setattr(keys, "registered_by_program", registered)
    monkeypatch.setattr(code, "_first_seen", {})
    _provenance.read_by_plugins.clear()
    restart()
    return tmp_path / "cache" / "compiled"


def restart():
    """Forget what this process has seen of the plugins' files."""
    code._first_seen.clear()
    code.STARTED_NS = time.time_ns()


def scaling(factor=3.0, size=2):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : 17]> g (float[{size}] x) => (float[{size}] y) '
        "{ y = Mul(x, w) }"
    )
    model.graph.initializer.append(numpy_helper.from_array(np.full(size, factor, np.float32), "w"))
    return model


def saved(factor=3.0, name="model.onnx", size=2, **how):
    onnx.save(scaling(factor, size), name, **how)
    return name


def graph_of(factor=3.0, slope=0.5):
    builder = GraphBuilder()
    x = builder.create_input(0, shape=[2])
    return builder.build_and_reset([LeakyRelu(x * factor, negative_slope=slope)])


def cached(source, options=HOST, **more):
    """The model, and whether it came from the cache."""
    events = []
    model = compile(source, options, cache=True, observers=[events.append], **more)
    return model, [*map(type, events)] == [ModelBuilt]


def hits(source, options=HOST, **more):
    return cached(source, options, **more)[1]


def factor_of(source):
    return float(cached(source)[0].run([X])[0][0])


def in_new_process(*lines, **environment):
    script = "\n".join(["import sys", "from ge.compiler import compile", *lines])
    return subprocess.check_output(
        [sys.executable, "-c", script], text=True, env=os.environ | environment
    ).split()


def factors(*lines, **environment):
    """Run `lines`, in which `show(name)` prints a model's factor, with the passes of passes/."""
    show = f"show = lambda name: print(compile(name, {HOST}, cache=True).run([[1., 1.]])[0][0])"
    environment |= {"ASCEND_GE_PY_PASS_PATH": "passes", "PYTHONDONTWRITEBYTECODE": "1"}
    return [*map(float, in_new_process("import os", show, *lines, **environment))]


SOURCES = {
    "path": saved,
    "proto": scaling,
    "bytes": lambda factor: scaling(factor).SerializeToString(),
    "graph": graph_of,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_an_equal_source_hits_and_other_weights_miss(kind):
    found = [cached(SOURCES[kind](factor)) for factor in (3.0, 3.0, 4.0, 3.0)]
    assert [hit for _, hit in found] == [False, True, False, True]
    assert [model.run([X])[0][0] for model, _ in found] == [3, 3, 4, 3]


def test_an_attribute_of_a_graph_counts():
    results = [cached(graph_of(slope=slope))[0].run([X])[0][1] for slope in (0.5, 0.25)]
    assert results == [-3, -1.5]


def test_an_edit_that_keeps_size_and_time_misses():
    before = Path(saved(3.0)).stat()
    assert factor_of("model.onnx") == 3
    os.utime(saved(4.0), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert factor_of("model.onnx") == 4


def test_external_data_counts_also_behind_a_link():
    saved(3.0, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert [hits("model.onnx"), hits("model.onnx")] == [False, True]
    np.full(2, 4, np.float32).tofile("w.bin")
    assert factor_of("model.onnx") == 4
    for factor in (5, 6):
        np.full(2, factor, np.float32).tofile(f"{factor}.bin")
        Path("w.bin").unlink()
        Path("w.bin").symlink_to(f"{factor}.bin")
        assert factor_of("model.onnx") == factor
    Path("w.bin").unlink()
    with pytest.raises(GeError, match=r"w\.bin"):
        cached("model.onnx")


def test_each_option_counts_and_so_does_a_file_that_one_names():
    switches = write(Path("switches.cfg"), "ALL:on")
    options = HOST | {"ge.fusionSwitchFile": str(switches)}
    assert [hits(saved()), hits("model.onnx", HOST | {"mine": "1"})] == [False, False]
    assert [hits("model.onnx", options), hits("model.onnx", options)] == [False, True]
    write(switches, "ALL:off")
    assert not hits("model.onnx", options)


def test_the_cpu_target_counts(monkeypatch):
    from ge_engine_cpu._target import host_target

    if host_target().name not in ("avx2", "avx512"):
        pytest.skip("this CPU has one target")
    assert [hits(saved(), {}), hits("model.onnx", {})] == [False, True]
    monkeypatch.setenv("GE_CPU_TARGET", "sse2")
    assert not hits("model.onnx", {})


def test_the_release_of_any_distribution_counts(monkeypatch, tmp_path):
    (library := tmp_path / "site/library-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(library.parent)
    assert [hits(saved()), hits("model.onnx")] == [False, True]
    library.rename(library.with_name("library-1.1.dist-info"))
    assert not hits("model.onnx")
    write(library.with_name("library-1.1.dist-info") / "RECORD", "library.py,sha256=other,9")
    assert not hits("model.onnx")  # installed again, from edited source


def test_the_engines_own_code_is_in_the_key():
    names = {Path(path).name for path in code.plugin_files()}
    assert {"_pipeline.py", "conv_batchnorm.py", "_provenance.py", "_engine.py"} <= names


@pytest.mark.parametrize(
    "group", ["ge.plugins", "ge.passes.plugins", "ge.onnx.plugins", "ge.es.plugins"]
)
def test_installing_editing_or_disabling_a_plugin_misses(group, install, monkeypatch):
    assert not hits(saved())
    module = install("mine", group, "VERSION = 1")
    restart()
    assert [hits("model.onnx"), hits("model.onnx")] == [False, True]
    write(Path(sys.modules[module].__file__), "VERSION = 2")
    assert [hits("model.onnx"), hits("model.onnx")] == [False, False]  # version 1 still runs
    restart()
    assert [hits("model.onnx"), hits("model.onnx")] == [False, True]
    monkeypatch.setenv("GE_DISABLE_PLUGINS", "mine")
    assert not hits("model.onnx")


def test_a_pass_counts_with_its_helper_its_data_and_its_variable():
    def write_pass(factor):
        top = "from _helper import HELPED; STORED = json.load(open('factor.json'))"
        factor += " * HELPED * STORED * int(os.environ['MY_FACTOR'])"
        write(Path("passes/scale.py"), SCALING_PASS.format(top=top, factor=factor))

    def factor(variable="1"):
        return factors("show('model.onnx')", MY_FACTOR=variable)[0]

    saved(), write_pass("1")
    write(Path("passes/_helper.py"), "HELPED = 1"), write(Path("factor.json"), "1")
    assert factor() == 1
    write(Path("passes/_helper.py"), "HELPED = 2")
    assert factor() == 2
    write(Path("factor.json"), "3")
    assert factor() == 6
    write_pass("5")
    assert factor() == 30
    assert factor("7") == 210


def test_what_a_pass_remembers_counts_for_later_models():
    top = "import functools; stored = functools.cache(lambda: json.load(open('factor.json')))"
    top += "; import _names; VALUE = int(os.getenv(_names.VARIABLE))"
    write(Path("passes/scale.py"), SCALING_PASS.format(top=top, factor="stored() * VALUE"))
    write(Path("passes/_names.py"), 'VARIABLE = "MY_FACTOR"'), write(Path("factor.json"), "2")
    a, b, c = (f"show({saved(name=f'{name}.onnx')!r})" for name in "abc")
    assert factors(a, b, "os.environ['MY_FACTOR'] = '5'", c, MY_FACTOR="1") == [2, 2, 2]
    assert factors(c, MY_FACTOR="5") == [10]
    write(Path("factor.json"), "3")
    assert factors(b, MY_FACTOR="1") == [3]


def test_a_helper_of_the_same_name_in_another_folder_misses():
    write(Path("passes/scale.py"), SCALING_PASS.format(top="import mine", factor="mine.FACTOR"))
    for factor in (2, 5):
        write(Path(f"{factor}/mine.py"), f"FACTOR = {factor}")
    for factor in (2, 5):
        assert factors(f"sys.path.append('{factor}')", f"show({saved()!r})") == [factor]


def test_a_file_of_operators_counts(monkeypatch):
    monkeypatch.setattr("ge.hooks._paths._loaded", {})
    assert not hits(saved())
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(plugin := write(Path("ops.py"), "A = 1")))
    for text in ("A = 1", "A = 2"):
        write(plugin, text), restart()
        assert [hits("model.onnx"), hits("model.onnx")] == [False, True]


def test_what_the_program_registers_turns_the_cache_off():
    kinds = """
from ge import custom_op, onnx_plugin, ops, passes
from ge.hooks._provenance import registered_by_program
from ge_engine_cpu.language import kernel_for
compile("model.onnx", cache=True)
print(len(registered_by_program))

@passes.register_fusion_pass(name="Pass", stage=passes.PassStage.AFTER_INFER_SHAPE)
class Pass(passes.FusionBasePass):
    def run(self, graph, context):
        print("ran")
compile("model.onnx", cache=True)

@ops.operator
class Twice(ops.Operator):
    x = ops.Input()
    y = ops.Output(like=x)
@kernel_for(Twice)
def kernel(plan, op): ...
@onnx_plugin.onnx_plugin(source="A", domain="b", opsets=[1], target="Relu").parse_node
def parse(node, target): ...
@custom_op.register_op_impl(op_type="Custom")
class Custom:
    def execute(self, ctx): ...
print(*registered_by_program)
"""
    saved()
    assert in_new_process(kinds) == ["0", "ran", "Pass", "Twice", "kernel", "b::1::A", "Custom"]


def test_a_hit_imports_neither_onnx_nor_a_pass_nor_the_code_generator():
    listing = ["compile('model.onnx', cache=True).run([[1.0, 2.0]])", "print(*sys.modules)"]
    heavy = {"onnx", "ml_dtypes", "google.protobuf", "ge.passes", "ge_engine_cpu._lowering"}
    needless = {"email.parser", "numpy.random"}
    saved()
    assert heavy <= set(in_new_process(*listing))
    assert not (heavy | needless) & set(in_new_process(*listing))


def test_chosen_passes_and_observed_compilations_are_never_cached(monkeypatch):
    assert [hits(saved()), hits("model.onnx", passes=[])] == [False, False]
    monkeypatch.setenv("DUMP_GE_GRAPH", "3")
    assert [hits("model.onnx"), hits("model.onnx")] == [False, False]


@pytest.mark.parametrize("suffix", [".om", ".json"])
@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-3] + b"\xff!!", lambda b: b"[1]"]
)
def test_a_damaged_entry_costs_one_compilation(folder, suffix, damage):
    cached(saved())
    (entry,) = folder.glob(f"*{suffix}")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [hits("model.onnx"), hits("model.onnx"), factor_of("model.onnx")] == [False, True, 3]


def test_a_folder_that_cannot_be_written_costs_a_compilation(monkeypatch):
    def refuse(self, path):
        raise GeError(f"cannot write {path}: Read-only file system")

    with monkeypatch.context() as patch, pytest.warns(GeWarning, match="was not cached"):
        patch.setattr("ge.runtime.Model.save", refuse)  # root may write whatever the mode says
        assert factor_of(saved()) == 3
    monkeypatch.setenv("GE_CACHE_DIR", "model.onnx")
    with pytest.warns(GeWarning, match="is not used"):
        assert factor_of("model.onnx") == 3


@pytest.mark.skipif(os.name != "posix", reason="modes")
def test_it_is_private_and_distrusts_a_folder_that_is_not(folder):
    cached(saved())
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    with pytest.warns(GeWarning, match="other users can write"):
        assert not hits("model.onnx")


def test_the_entries_used_longest_ago_make_room(monkeypatch):
    monkeypatch.setenv("GE_CACHE_MB", "1")
    a, b, c = (saved(name=f"{name}.onnx", size=100_000) for name in "abc")
    assert [*map(hits, [a, b, a, c, a, c, b])] == [False, False, True, False, True, True, False]
    assert sum(entry.size for entry in store.Store().entries()) <= 1 << 20
    assert not hits(saved(size=300_000))
    assert hits(b)  # what can never fit pushes nothing out


def test_the_size_turns_it_off_or_is_refused(monkeypatch, folder):
    monkeypatch.setenv("GE_CACHE_MB", "0")
    assert [hits(saved()), hits("model.onnx"), folder.exists()] == [False, False, False]
    monkeypatch.setenv("GE_CACHE_MB", "2G")
    with pytest.raises(GeError, match="GE_CACHE_MB is '2G'"):
        cached("model.onnx")


def test_processes_share_it(folder):
    saved()
    script = (
        f"from ge.compiler import compile; import glob, os, contextlib\nfor _ in range(8):\n"
        f"    assert compile('model.onnx', {HOST}, cache=True).run([[1., 1.]])[0][0] == 3\n"
        f"    for name in glob.glob({str(folder / '*.om')!r}):\n"
        "        with contextlib.suppress(OSError): os.remove(name)"
    )
    processes = [subprocess.Popen([sys.executable, "-Werror", "-c", script]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]


def test_sessions_use_the_folder_of_their_option(folder):
    GeApi.ge_initialize(HOST)
    try:
        for graph_id in (1, 2):
            session = Session(HOST | {"ge.graph_compiler_cache_dir": "mine"})
            session.add_graph(graph_id, graph_of())
            assert session.run_graph(graph_id, [Tensor.from_numpy(X)])[0].data == [3, -3]
    finally:
        GeApi.ge_finalize()
    assert len([*Path("mine/compiled").glob("*.om")]) == 1
    assert not folder.exists()


def test_ge_run_fills_it_and_ge_cache_shows_and_clears_it(folder, capsys):
    def ge(*args):
        with pytest.raises(SystemExit, match="0"):
            main(args)
        return capsys.readouterr().out

    assert json.loads(ge("cache", "--json"))["models"] == 0
    ge("run", saved())
    assert json.loads(ge("cache", "--json"))["models"] == 1
    assert str(folder) in ge("cache")
    write(folder / "notes.txt")
    assert "Removed 1 model " in ge("cache", "clear")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
