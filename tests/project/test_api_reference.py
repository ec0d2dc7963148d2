"""Every public name has a docstring, and a place in the API reference."""

from docs import _api

NOT_YET_WRITTEN = {
    "acl",
    "acl.mdl",
    "acl.rt",
    "acl.util",
    "aclruntime",
    "ais_bench.infer.interface",
    "ge.allocator",
    "ge.cli",
    "ge.custom_op",
    "ge.engines",
    "ge.es",
    "ge.es.tensor_like",
    "ge.ge_global",
    "ge.graph",
    "ge.graph.dims",
    "ge.graph.limits",
    "ge.hooks",
    "ge.offline_compile",
    "ge.onnx_plugin",
    "ge.onnx_plugin.backend",
    "ge.onnx_plugin.conversion",
    "ge.onnx_plugin.exporting",
    "ge.ops",
    "ge.ops.families",
    "ge.options",
    "ge.runtime",
    "ge.session",
    "ge.utils",
    "ge_engine_cpu.language",
    "ge_ort",
    "ge_ray",
}


def documented_items():
    """Each public name, and each method and property of a public class."""
    for name in _api.public_names():
        yield name.module, name.paths[0], name.definition
        if name.definition.is_class:
            for member, item in _api.members(name.definition).items():
                if item.is_function or "property" in item.labels:
                    yield name.module, f"{name.paths[0]}.{member}", item


def test_every_public_name_has_a_docstring():
    bare = [
        path
        for module, path, item in documented_items()
        if module not in NOT_YET_WRITTEN and not _api.docstring(item)
    ]
    assert not bare, "\n".join(bare)
