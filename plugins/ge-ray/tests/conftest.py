"""A Ray cluster of two nodes, each with one CPU. The second makes only SSE2 code on x86."""

import os
import platform
import socket

import pytest

os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_DATA_DISABLE_PROGRESS_BARS="1")


@pytest.fixture(autouse=True, scope="session")
def _spare_the_users_cache(tmp_path_factory):
    os.environ["GE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def cluster():
    if socket.if_nameindex() != [(1, "lo")]:
        pytest.fail("Ray listens on every interface, so run these tests with `nox -s ray`")
    import ray
    from ray.cluster_utils import Cluster

    cluster, memory = Cluster(), 300 << 20
    try:
        cluster.add_node(num_cpus=1, object_store_memory=memory, include_dashboard=False)
        with pytest.MonkeyPatch.context() as patch:
            if platform.machine() == "x86_64":
                patch.setenv("GE_CPU_TARGET", "sse2")
            cluster.add_node(num_cpus=1, object_store_memory=memory)
        ray.init(cluster.address)
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()
