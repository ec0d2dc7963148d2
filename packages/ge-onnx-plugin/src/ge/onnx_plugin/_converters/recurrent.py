"""Recurrent layers."""

from ge.graph.dims import Unknown
from ge.onnx_plugin.conversion import Conversion, Converter, Results, converter

_SWAP_TIME_AND_BATCH = [1, 0, 2]
_BATCHED_INPUTS = (0, 5, 6)  # the sequence and the initial states


def _layer(source: str, target: str) -> Converter:
    @converter(source)
    def convert(c: Conversion) -> Results:
        attrs = dict(c.attrs)
        batch_first = attrs.pop("layout", 0)
        if "hidden_size" not in attrs:
            attrs["hidden_size"] = c.input(2).shape[-1]
            if not isinstance(attrs["hidden_size"], int):
                raise Unknown(f"the size of {c.input(2)}")
        if not batch_first:
            return c.node(target, c.inputs, attrs, main=True).outputs
        inputs = [
            c.op("Transpose", x, _SWAP_TIME_AND_BATCH) if x and port in _BATCHED_INPUTS else x
            for port, x in enumerate(c.inputs)
        ]
        y, *states = c.node(target, inputs, attrs, main=True).outputs
        states = [c.op("Transpose", state, _SWAP_TIME_AND_BATCH) for state in states]
        return [c.op("Transpose", y, [2, 0, 1, 3]), *states]

    return convert


CONVERTERS = [_layer("GRU", "CommonGRU"), _layer("LSTM", "CommonLSTM"), _layer("RNN", "OnnxRNN")]
