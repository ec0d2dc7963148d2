"""Recurrent layers. Past the end of a sequence the output is zero and the state stays."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from ge.graph import Array, Dims
from ge.graph.dims import Unknown
from ge.ops import FLOATS, INTEGERS, Attr, Input, Operator, OptionalInput, Output, operator
from ge.ops._library._indices import checked
from ge.ops._library._numerics import sigmoid, softplus

Activation = Callable[[Array], Array]
Step = Callable[[Array, Sequence[Array]], Sequence[Array]]

# Each function of x, alpha and beta, with the defaults of the coefficients that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., Array], tuple[float, ...]]] = {
    "relu": (lambda x: np.maximum(x, 0), ()),
    "tanh": (np.tanh, ()),
    "sigmoid": (sigmoid, ()),
    "softsign": (lambda x: x / (1 + np.abs(x)), ()),
    "softplus": (softplus, ()),
    "leakyrelu": (lambda x, alpha: np.where(x < 0, alpha * x, x), (0.01,)),
    "thresholdedrelu": (lambda x, alpha: np.where(x > alpha, x, 0), (1.0,)),
    "elu": (lambda x, alpha: np.where(x < 0, alpha * np.expm1(x), x), (1.0,)),
    "affine": (lambda x, alpha, beta: alpha * x + beta, (1.0, 0.0)),
    "scaledtanh": (lambda x, alpha, beta: alpha * np.tanh(beta * x), (1.0, 1.0)),
    "hardsigmoid": (lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1), (0.2, 0.5)),
}


def unrolled(
    step: Step,
    x: Array,
    state: Sequence[Array],
    lengths: Array | None,
    backward: bool,
    results: int,
) -> tuple[Array, Sequence[Array]]:
    """The first `results` of each step, as [result, time, batch, hidden], and the last state.

    `step` takes one row of `x` and the state, and gives the new state first.
    """
    ends = np.full(x.shape[1], len(x)) if lengths is None else checked(lengths, len(x) + 1, False)
    history = np.zeros((results, len(x), *state[0].shape), x.dtype)
    for time in range(len(x))[:: -1 if backward else 1]:
        running, found = (time < ends)[:, None], step(x[time], state)
        state = [np.where(running, new, old) for new, old in zip(found, state, strict=False)]
        history[:, time] = np.where(running, found[:results], 0)
    return history, state


class CommonRecurrences(Operator):
    """The layers with ONNX's operands. A member gives its gates, its activations and a `cell`."""

    widens = True
    gates: ClassVar[int]
    usual_activations: ClassVar[tuple[str, ...]]

    x = Input(FLOATS)
    w = Input(like=x)
    r = Input(like=x)
    b = OptionalInput(like=x)
    sequence_lens = OptionalInput(INTEGERS)
    initial_h = OptionalInput(like=x)
    activation_alpha = Attr(list[float], default=[])
    activation_beta = Attr(list[float], default=[])
    activations = Attr(list[str], default=[])
    clip = Attr(float, default=-1.0)
    direction = Attr(str, default="forward", choices=("forward", "reverse", "bidirectional"))
    hidden_size = Attr(int)
    y = Output(like=x)
    y_h = Output(like=x)

    @property
    def directions(self) -> int:
        return 2 if self.direction == "bidirectional" else 1

    def infer(self) -> list[Dims]:
        steps, batch, width = self.shape_at_rank(self.x, 3)
        rows = (self.directions, self.gates * self.hidden_size)
        state = (self.directions, batch, self.hidden_size)
        wanted = {
            "w": (*rows, width),
            "r": (*rows, self.hidden_size),
            "b": (rows[0], 2 * rows[1]),
            "sequence_lens": (batch,),
            "initial_h": state,
            "initial_c": state,
            "p": (self.directions, 3 * self.hidden_size),
        }
        for name, shape in wanted.items():
            with contextlib.suppress(Unknown):
                if (value := getattr(self, name, None)) is not None:
                    self.same_shape(value.shape, shape, f"{name} does not fit")
        self._functions()
        return [(steps, *state), *[state] * (len(self.node.outputs) - 1)]

    def _functions(self) -> list[Activation]:
        """The activations of all directions. Each takes the next coefficients that it needs."""
        names = self.activations or self.usual_activations * self.directions
        if len(names) < len(self.usual_activations) * self.directions:
            raise ValueError(f"it needs {len(self.usual_activations)} activations a direction")
        given = iter(self.activation_alpha), iter(self.activation_beta)
        functions = []
        for name in names:
            if name.lower() not in _ACTIVATIONS:
                raise ValueError(f"{name!r} is none of the activations {', '.join(_ACTIVATIONS)}")
            function, defaults = _ACTIVATIONS[name.lower()]
            functions.append(_with_coefficients(function, [*map(next, given, defaults)]))
        return functions

    def clipped(self, x: Array) -> Array:
        return np.clip(x, -self.clip, self.clip) if self.clip > 0 else x

    def cell(self, r: Array, bias: Array, peepholes: Any, functions: Sequence[Activation]) -> Step:
        """One step, from `x @ w` with its bias. `r` is [hidden, gates * hidden]."""
        raise NotImplementedError

    def reference(
        self,
        x: Array,
        w: Array,
        r: Array,
        b: Any,
        sequence_lens: Any,
        initial_h: Any,
        initial_c: Any,
        p: Any,
    ) -> tuple[Array, ...]:
        zeros = np.zeros((self.directions, x.shape[1], self.hidden_size), x.dtype)
        initial = [zeros if s is None else s for s in (initial_h, initial_c)][
            : len(self.node.outputs) - 1
        ]
        biases = (
            np.zeros((len(w), 2, w.shape[1]), x.dtype) if b is None else b.reshape(len(w), 2, -1)
        )
        functions, count = self._functions(), len(self.usual_activations)
        outputs, states = [], []
        for way in range(self.directions):
            step = self.cell(
                r[way].T,
                biases[way, 1],
                None if p is None else p[way],
                functions[way * count :][:count],
            )
            backward = way == 1 or self.direction == "reverse"
            (y,), state = unrolled(
                step,
                x @ w[way].T + biases[way, 0],
                [s[way] for s in initial],
                sequence_lens,
                backward,
                1,
            )
            outputs.append(y)
            states.append(state)
        return np.stack(outputs, 1), *np.stack(states, 1)


def _with_coefficients(function: Callable[..., Array], coefficients: list[float]) -> Activation:
    return lambda x: function(x, *coefficients)


@operator
class CommonLSTM(CommonRecurrences):
    """ONNX's LSTM, with time first."""

    gates, usual_activations = 4, ("sigmoid", "tanh", "tanh")

    initial_c = OptionalInput(like=CommonRecurrences.x)
    p = OptionalInput(like=CommonRecurrences.x)
    input_forget = Attr(int, default=0)
    y_c = Output(like=CommonRecurrences.x)

    def cell(self, r: Array, bias: Array, peepholes: Any, functions: Sequence[Activation]) -> Step:
        gate, candidate, squash = functions
        peek_i, peek_o, peek_f = (0, 0, 0) if peepholes is None else np.split(peepholes, 3)

        def step(x: Array, state: Sequence[Array]) -> Sequence[Array]:
            h, c = state
            i, o, f, j = np.split(x + h @ r + bias, 4, 1)
            i = gate(self.clipped(i + peek_i * c))
            f = 1 - i if self.input_forget else gate(self.clipped(f + peek_f * c))
            c = f * c + i * candidate(self.clipped(j))
            return gate(self.clipped(o + peek_o * c)) * squash(c), c

        return step


@operator
class CommonGRU(CommonRecurrences):
    """ONNX's GRU, with time first."""

    gates, usual_activations = 3, ("sigmoid", "tanh")

    linear_before_reset = Attr(int, default=0)

    def cell(self, r: Array, bias: Array, peepholes: Any, functions: Sequence[Activation]) -> Step:
        gate, candidate = ((lambda x, f=f: f(self.clipped(x))) for f in functions)
        return gru_cell(r, bias, gate, candidate, bool(self.linear_before_reset))


def gru_cell(
    r: Array,
    bias: Array,
    gate: Activation,
    candidate: Activation,
    resets_after: bool,
    order: int = 1,
) -> Step:
    """A step that gives the state, both gates, the candidate and its recurrent part.

    An `order` of -1 has the reset gate before the update gate.
    """
    cut = 2 * len(r)

    def step(x: Array, state: Sequence[Array]) -> Sequence[Array]:
        (h,) = state
        update, reset = np.split(gate(x[:, :cut] + h @ r[:, :cut] + bias[:cut]), 2, 1)[::order]
        recalled = (h if resets_after else reset * h) @ r[:, cut:] + bias[cut:]
        new = candidate(x[:, cut:] + (reset * recalled if resets_after else recalled))
        return (1 - update) * new + update * h, update, reset, new, recalled

    return step
