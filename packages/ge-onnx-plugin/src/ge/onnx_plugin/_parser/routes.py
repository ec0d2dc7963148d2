"""The ways in which a node can be converted, best first, and the error when there is none."""

from __future__ import annotations

import functools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias

import onnx

from ge.error import GeError, GeWarning, PluginError
from ge.hooks import Registry, plugins
from ge.onnx_plugin._converters import BuiltInConverter
from ge.onnx_plugin._parser import carrying, functions
from ge.onnx_plugin._parser.callbacks import convert_by_plugin
from ge.onnx_plugin._parser.schemas import (
    DEFAULT_DOMAIN,
    OLDEST_OPSET,
    OriginType,
    known_version,
    newest_version,
    schema_of,
)
from ge.onnx_plugin._parser.structure import all_nodes
from ge.onnx_plugin._parser_plugins import Claim
from ge.onnx_plugin.conversion import Conversion, Converter, Results
from ge.ops import Rules

if TYPE_CHECKING:
    from ge.onnx_plugin._parser.scope import Scope

Route: TypeAlias = Callable[["Scope", Conversion], Results]
Opsets: TypeAlias = Mapping[str, int]


def imported_opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    opsets: dict[str, int] = {}
    for entry in imports:
        domain = entry.domain or DEFAULT_DOMAIN
        if opsets.get(domain, entry.version) != entry.version:
            message = f"the domain {domain!r} is imported twice; using version {entry.version}"
            warnings.warn(message, GeWarning, stacklevel=2)
        opsets[domain] = entry.version
    return opsets


def origin_of(node: onnx.NodeProto, opsets: Opsets) -> OriginType:
    """A domain that is not imported has its newest version, as on ONNX Runtime."""
    if not opsets:
        raise GeError(
            "the model imports no opset, so its nodes have no meaning: it is cut short, or its "
            "opset_import needs mending",
            code="E16005",
        )
    domain = node.domain or DEFAULT_DOMAIN
    opset = opsets[domain] if domain in opsets else newest_version(domain)
    return OriginType(domain, opset, node.op_type)


class Routes:
    """Parser plugins, the model's functions, converters, ONNX's definitions, `onnx.reference`."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        registry = Registry[Claim | Converter]("ONNX converter")
        plugins().collect("ge_register_onnx_converters", registry)
        self._origins = registry.origins
        self._claims: dict[str, Claim] = {}
        self._converters = Rules[Converter]()
        for found in registry:
            if isinstance(found, Claim):
                self._claims = dict.fromkeys(found.origin_types, found) | self._claims
            else:
                self._converters.add((found.domain, found.type), found)

    def of(self, origin: OriginType, node: onnx.NodeProto) -> Iterator[Route]:
        if claim := self._claims.get(str(origin)):
            for unused in self._latest_converters(origin, known_version(origin)):
                if not isinstance(unused, BuiltInConverter):
                    message = (
                        f"the converter {unused.name} of {self._origins[unused.name]} is not used: "
                        f"a parser plugin of {self._origins[claim.name]} takes {origin}"
                    )
                    warnings.warn(message, GeWarning, stacklevel=2)
            yield lambda scope, c: convert_by_plugin(claim, str(origin), c)
            return
        if function := self._function(origin, node):
            yield lambda scope, c: scope.call(function, c)
            return
        version, schema = known_version(origin), schema_of(origin)
        if origin.domain == DEFAULT_DOMAIN and schema is None:
            version = None
        for converter in self._latest_converters(origin, version):
            yield functools.partial(_convert, converter)
        if schema is None or (version is None and origin.opset < OLDEST_OPSET):
            return
        if functions.has_body(schema):
            yield functools.partial(_expand, schema)
        if carrying.can_carry(origin):
            yield lambda scope, c: carrying.carry_if_trusted(c, origin, scope.opsets)

    def is_standard(self, origin: OriginType, node: onnx.NodeProto) -> bool:
        """Whether ONNX's schema, if there is one, says what the node means."""
        return str(origin) not in self._claims and self._function(origin, node) is None

    def unsupported(
        self, nodes: Iterable[onnx.NodeProto], opsets: Opsets
    ) -> dict[OriginType, list[onnx.NodeProto]]:
        """The nodes that have no route, in subgraphs and called functions too."""
        found: dict[OriginType, list[onnx.NodeProto]] = defaultdict(list)
        pending, seen = [(nodes, opsets)], set()
        while pending:
            nodes, opsets = pending.pop()
            for node in all_nodes(nodes):
                origin = origin_of(node, opsets)
                if function := self._function(origin, node):
                    if id(function) not in seen:
                        seen.add(id(function))
                        inner = {**opsets, **imported_opsets(function.opset_import)}
                        pending.append((function.node, inner))
                elif origin in found or next(self.of(origin, node), None) is None:
                    found[origin].append(node)
        return found

    def _latest_converters(self, origin: OriginType, version: int | None) -> list[Converter]:
        """Of those that cover `version`, the ones that start latest, with a built-in one last."""
        known = self._converters.candidates((origin.domain, origin.type))
        covering = [found for found in known if version in found.opsets]
        start = max((found.opsets.start for found in covering), default=0)
        latest = [found for found in covering if found.opsets.start == start]
        added = [found for found in latest if not isinstance(found, BuiltInConverter)]
        if len(added) > 1:
            rivals = " and ".join(f"{found.name} of {self._origins[found.name]}" for found in added)
            raise PluginError(
                f"the converters {rivals} start at the same opset, so neither is the one for "
                f"{origin}. Leave a distribution out with GE_DISABLE_PLUGINS=NAME.",
                code="E13029",
            )
        return added + [found for found in latest if found not in added]

    def _function(self, origin: OriginType, node: onnx.NodeProto) -> onnx.FunctionProto | None:
        if str(origin) in self._claims:
            return None
        return self._functions.get((node.domain, node.op_type, node.overload))


def _convert(converter: Converter, scope: Scope, c: Conversion) -> Results:
    return converter.convert(c)


def _expand(schema: onnx.defs.OpSchema, scope: Scope, c: Conversion) -> Results:
    return scope.call(functions.schema_body(schema, c.opset, c.proto, c.inputs), c, standard=True)
