import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ge.compiler
from ge.error import GeError
from ge.graph import Graph, TensorType, dims
from ge.runtime import default_threads, load
from ge.runtime._threads import cgroup_limits
from tests.runtime.models import F32, assert_computes_layer, layer, layer_inputs, op


@pytest.fixture(scope="module")
def image():
    return layer().to_bytes()


def test_results_do_not_depend_on_the_number_of_threads(image):
    inputs = layer_inputs(3001)
    first, *others = (load(image, threads=threads).run(inputs)[0] for threads in (1, 2, 5))
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_eight_threads_share_one_model(image):
    model = load(image, threads=3)

    def work(seed):
        for turn in range(25):
            assert_computes_layer(model, layer_inputs(1 + 97 * turn + seed, seed))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_run_gets_workers_of_its_own(image):
    model, inputs, stop = load(image, threads=2), layer_inputs(20_000), threading.Event()
    expected = model.run(inputs)[0]

    def keep_running():
        while not stop.is_set():
            model.run(inputs)

    busy = threading.Thread(target=keep_running)
    busy.start()
    try:
        for _ in range(5):
            if (child := os.fork()) == 0:
                os._exit(0 if np.array_equal(model.run(inputs)[0], expected) else 1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        busy.join()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_idle_workers_sleep_and_do_not_hold_up_the_exit(image):
    Path("m.om").write_bytes(image)
    script = """
        import glob, time, numpy as np, ge.runtime
        threads = lambda: set(glob.glob("/proc/self/task/*/stat"))
        before = threads()
        model = ge.runtime.load("m.om", threads=3)
        inputs = [np.ones((9000, size), "f4") for size in (40, 1)]
        model.run(inputs)
        states = lambda: [open(path).read().split(") ")[1][0] for path in threads() - before]
        while states() != ["S", "S"]:
            time.sleep(0.01)
        model.run(inputs)
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True, timeout=120)


@pytest.mark.parametrize("engine", ["cpu", "host"])
def test_an_oversized_request_raises_and_leaves_the_model_usable(engine):
    graph, n = Graph(), dims.symbol("n")
    shapes = [(n, 1, 1), (n, 1), (n,)]
    a, b, c = (graph.add_input(TensorType(F32, shape)) for shape in shapes)
    graph.set_outputs([op(graph, "Add", a, op(graph, "SoftmaxV2", op(graph, "Add", b, c)))])
    model = ge.compiler.compile(graph, {"ge.engine": engine})
    for size in (3_000_000, 10_000_000):
        with pytest.raises(MemoryError):
            model.run([np.ones(size, F32).reshape(size, *shape[1:]) for shape in shapes])
    (y,) = model.run([np.ones(2, F32).reshape(2, *shape[1:]) for shape in shapes])
    np.testing.assert_array_equal(y, np.full((2, 2, 2), 1.5))


def test_the_variable_sets_the_default(monkeypatch, image):
    monkeypatch.setenv("GE_NUM_THREADS", "3")
    assert load(image).threads == 3
    monkeypatch.setenv("GE_NUM_THREADS", "many")
    with pytest.raises(GeError, match="GE_NUM_THREADS is 'many'"):
        default_threads()


def v1_quota(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


CGROUPS = {
    "v2": {
        "proc/self/cgroup": "0::/pod/app\n",
        "sys/fs/cgroup/cpu.max": "max 100000\n",
        "sys/fs/cgroup/pod/cpu.max": "250000 100000\n",
        "sys/fs/cgroup/pod/app/cpu.max": "800000 100000\n",
    },
    "v1": {
        "proc/self/cgroup": "5:cpuset:/other\n4:cpu,cpuacct:/pod/app\n0::/\n",
        **v1_quota("sys/fs/cgroup/cpu", -1),
        **v1_quota("sys/fs/cgroup/cpu/other", 100000),
        **v1_quota("sys/fs/cgroup/cpu/pod", 250000),
        **v1_quota("sys/fs/cgroup/cpu/pod/app", 800000),
    },
    "v1, where a container mounts its own part": {
        "proc/self/cgroup": "4:cpuacct,cpu:/docker/1f/job\n",
        "proc/self/mountinfo": "9 5 0:2 /docker/1f /cg/c ro master:9 - cgroup x rw,cpuacct,cpu\n",
        **v1_quota("cg/c", 800000),
        **v1_quota("cg/c/job", 250000),
    },
}


@pytest.mark.parametrize("kind", CGROUPS)
def test_nested_cgroup_quotas_are_found_and_round_up(tmp_path, kind):
    for name, text in CGROUPS[kind].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert sorted(cgroup_limits(tmp_path)) == [3, 8]


def test_the_number_of_threads_can_be_changed(image):
    model = load(image, threads=1)
    model.threads = 4
    assert_computes_layer(model, layer_inputs(3000))
    with pytest.raises(ValueError, match="threads is 0"):
        model.threads = 0
