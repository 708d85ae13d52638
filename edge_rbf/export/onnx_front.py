"""The front ends in ONNX: from `frames` to features, with what a stream must carry over in one flat `state`."""

from typing import Any

import numpy as np
from onnx import TensorProto

from edge_rbf.arrays import Floats
from edge_rbf.export.onnx_graph import END, Graph
from edge_rbf.fixed import Q16
from edge_rbf.frontend.filters import ONE, Filters
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.levels import Levels
from edge_rbf.frontend.measures import MEASURES, Form
from edge_rbf.frontend.slow import SlidingFront, SniffFront, TableFront
from edge_rbf.frontend.terms import LAG
from edge_rbf.frontend.waveform import OCTAVE, WaveformFront


def add_front(graph: Graph, front: Front, frames: str) -> tuple[str, str | None]:
    """The features `[window, feature]`, and the state to pass in with the next frames."""
    lowerings: dict[type, Any] = {
        TableFront: _table,
        WaveformFront: _waveform,
        SniffFront: _sniff,
        SlidingFront: _sliding,
    }
    features, state = lowerings[type(front)](graph, front, frames)
    return features, state


def _table(graph: Graph, front: TableFront, frames: str) -> tuple[str, None]:
    return _levels(graph, front.levels, frames), None


def _held(graph: Graph, values: str) -> str:
    return str(graph("Clip", values, -32768.0, 32767.0))


def _signed_log(graph: Graph, values: str, knee: Floats | float, octave: float) -> str:
    logs = graph("Log", graph("Add", graph("Div", graph("Abs", values), knee), 1.0))
    return str(graph("Mul", graph("Mul", logs, octave / np.log(2)), graph("Sign", values)))


def _levels(graph: Graph, levels: Levels, frames: str) -> str:
    scale, logged = levels.sampling.scale, levels.knee_bits >= 0
    values = graph("Mul", frames, scale)
    if logged.any():
        values = graph(
            "Where", logged, _signed_log(graph, frames, 2.0**levels.knee_bits / scale, Q16), values
        )
    return _held(graph, graph("Mul", graph("Sub", values, levels.centre.astype(float)), 2.0**-levels.shift))


def _state(graph: Graph) -> str:
    return graph.input("state", ["state"], default=np.zeros(0))


def _unpack(graph: Graph, fresh: list[str | Floats], sizes: list[int], width: int) -> list[str]:
    """The parts of `state`, or of `fresh` if it is empty. The last is the held rows, however many."""
    state = _state(graph)
    default = graph("Concat", *(graph("Reshape", part, [-1]) for part in fresh), axis=0)
    length = graph("Max", graph.length(state), graph.length(default))
    whole = graph.rows(graph("Concat", state, default, axis=0), 0, length)
    edges = np.cumsum([0, *sizes]).tolist()
    parts = [graph.rows(whole, first, first + size) for first, size in zip(edges, sizes, strict=False)]
    return [*parts, graph("Reshape", graph.rows(whole, edges[-1]), [-1, width])]


def _pack(graph: Graph, *parts: str) -> str:
    return str(graph("Concat", *(graph("Reshape", part, [-1]) for part in parts), axis=0))


class _Windows:
    """The windows that held rows and new ones complete between them."""

    def __init__(
        self, graph: Graph, front: WaveformFront | SlidingFront, held: str, new: str, lag: int, step: int = 1
    ) -> None:
        window, hop = front.window // step, front.hop // step
        self._graph, self._window, self._hop = graph, window, hop
        span = graph("Concat", held, new, axis=0)
        spare = graph("Sub", graph.length(span), [lag + window - hop])
        self.count = graph("Div", graph("Max", spare, [0]), [hop])
        self.held = graph.rows(span, graph("Mul", self.count, [hop]))
        # Pooling refuses less than one window, so there is always one more, which is dropped.
        self._span, self._lag = graph("Pad", span, [0, 0, window, 0]), lag

    def delayed(self, frames: int) -> str:
        return self._graph.rows(self._span, self._lag - frames, *([-frames] if frames else []))

    def pool(self, terms: str, operator: str = "AveragePool") -> str:
        graph = self._graph
        lanes_first = graph("Unsqueeze", graph("Transpose", terms), [0])
        pooled = graph(operator, lanes_first, kernel_shape=[self._window], strides=[self._hop])
        return graph.rows(graph("Transpose", graph("Squeeze", pooled, [0])), 0, self.count)


def _recurrence(filters: Filters) -> Floats:
    """One step of the filters: `[state, state + 1]` maps the old state and the input to the new state.
    The last rows are the outputs. These are the resonators' own variables, which stay exact in float32."""
    size = 1 + 2 * (len(filters.notch) + len(filters.bands)) + max(len(filters.bands), 1)
    old, new = np.eye(size + 1), []
    signal = old[-1] - old[0]
    new.append(old[0] + signal * 2.0**-filters.highpass_shift)
    outputs = []
    for index, (tune, width) in enumerate(np.vstack([filters.notch, filters.bands]) / ONE):
        band, low = old[len(new)], old[len(new) + 1] + tune * old[len(new)]
        new += [band + width * (signal - band) - tune * low, low]
        if index < len(filters.notch):
            signal = signal - band
        else:
            outputs.append((band + new[-2]) / 2)
    return np.array(new + (outputs or [signal]))


def _waveform(graph: Graph, front: WaveformFront, frames: str) -> tuple[str, str]:
    step, channels, lanes = _recurrence(front.filters), len(front.gain), front.lanes
    size, comb = len(step), front.filters.comb or 0
    # Parts that a front end has no use for are left out of its state.
    fresh: dict[str, Floats] = {"hidden": np.zeros(channels * size), "last_sizes": -np.ones(lanes)}
    fresh |= {"hum": np.zeros(comb * lanes)} if comb else {}
    fresh |= {"to_skip": np.array([front.step - 1.0])} if front.step > 1 else {}
    starts: list[str | Floats] = [graph.rows(frames, 0, 1), *fresh.values(), np.zeros(LAG * lanes)]
    first, *parts, held = _unpack(graph, starts, [channels, *map(len, fresh.values())], lanes)
    state = dict(zip(fresh, parts, strict=True))

    if front.step > 1:
        skipped = graph("Cast", state["to_skip"], to=TensorProto.INT64)
        state["to_skip"] = _count(
            graph, graph("Mod", graph("Sub", skipped, graph.length(frames)), [front.step])
        )
        frames = graph("Slice", frames, skipped, [END], [0], [front.step])
    signal = graph("Unsqueeze", graph("Mul", graph("Sub", frames, first), front.gain), [2])
    # Each channel is one item of the batch.
    states = _recur(graph, step, signal, graph("Reshape", state["hidden"], [1, channels, size]))
    state["hidden"] = graph.rows(states, -1)
    filtered = graph(
        "Reshape", graph("Slice", states, [1, size - lanes // channels], [END, size], [0, 2]), [-1, lanes]
    )
    if comb:
        filtered, state["hum"] = _comb(graph, filtered, state["hum"], comb, lanes)

    windows, last_sizes = _Windows(graph, front, held, filtered, LAG, front.step), state["last_sizes"]
    sums = {
        name: windows.pool(terms, "MaxPool")
        if name == "peak"
        else graph("Mul", windows.pool(terms), float(front.summed))
        for name in front.sums
        for terms in [_terms(graph, front, name, windows)]
    }
    features = []
    for kind, name in enumerate(front.measures):
        total, form = sums[MEASURES[name].sum], MEASURES[name].form
        if form == Form.CHANGE:
            both = graph("Concat", graph("Unsqueeze", last_sizes, [0]), total, axis=0)
            before, last_sizes = graph.rows(both, 0, -1), graph.rows(both, -1)
            total = graph("Where", graph("Less", before, 0.0), 0.0, graph("Sub", total, before))
        if front.log:
            features.append(
                _signed_log(graph, total, float(front.floor(name)), OCTAVE / (1 + (form == Form.ROOT)))
            )
        else:
            total = graph("Sqrt", total) if form == Form.ROOT else total
            features.append(_held(graph, graph("Mul", total, 2.0 ** -int(front.unit_bits[kind]))))
    state["last_sizes"] = last_sizes
    return graph("Concat", *features, axis=1), _pack(graph, first, *state.values(), windows.held)


def _recur(graph: Graph, step: Floats, inputs: str, start: str) -> str:
    """`[1 + time, batch, state]`: the start, and the state after each input. A linear filter is a recurrent layer with
    no activation. That refuses to run on nothing, so there is always one more input, which is dropped."""
    weights = (step[None, :, -1:], step[None, :, :-1], np.zeros((1, 2 * len(step))))
    linear: dict[str, Any] = {"activations": ["Affine"], "activation_alpha": [1.0], "activation_beta": [0.0]}
    padded = graph("Pad", inputs, [0, 0, 0, 1, 0, 0])
    states = graph("RNN", padded, *weights, "", start, hidden_size=len(step), **linear)
    return graph.rows(graph("Concat", start, graph("Squeeze", states, [1]), axis=0), 0, -1)


def _comb(graph: Graph, signal: str, hum: str, length: int, lanes: int) -> tuple[str, str]:
    """The signal less its hum, and the hum for the samples to come. Each phase of each lane is one item of a batch."""
    count = graph.length(signal)
    filling = graph("Concat", [0, 0], graph("Mod", graph("Neg", count), [length]), [0], axis=0)
    periods = graph("Reshape", graph("Pad", signal, filling), [-1, length * lanes, 1])
    averages = _recur(graph, np.array([[0.5, 0.5]]), periods, graph("Reshape", hum, [1, -1, 1]))
    averages = graph("Reshape", averages, [-1, lanes])
    later = graph.rows(averages, count, graph("Add", count, [length]))
    return graph("Sub", signal, graph.rows(averages, 0, count)), later


def _terms(graph: Graph, front: WaveformFront, name: str, windows: _Windows) -> str:
    now = windows.delayed(0)
    match name:
        case "mav" | "peak":
            terms = graph("Abs", now)
        case "wl":
            terms = graph("Abs", graph("Sub", now, windows.delayed(1)))
        case "nd":
            before = np.eye(front.lanes, k=1) + bool(front.ring) * np.eye(front.lanes, k=1 - front.lanes)
            terms = graph("Abs", graph("MatMul", now, np.eye(front.lanes) - before))
        case "lf":
            terms = graph("Abs", graph("Sum", now, windows.delayed(1), windows.delayed(2)))
        case "hf" | "sd" | "dd":
            terms = graph("Sum", now, graph("Mul", windows.delayed(1), -2.0), windows.delayed(2))
            if name != "hf":
                shares = {"sd": (1, -1), "dd": (0.5, -1, 0.5)}[name]
                mix = sum(
                    share / 2 * np.roll(np.eye(front.lanes), back, axis=1)
                    for back, share in enumerate(shares)
                )
                terms = graph("MatMul", terms, mix)
            terms = graph("Abs", terms)
        case "squares":
            terms = graph("Mul", now, now)
        case "values":
            terms = now
        case "zc":
            side = graph("Sign", windows.delayed(1))
            terms = graph(
                "Mul", graph("Abs", side), _count(graph, graph("LessOrEqual", graph("Mul", side, now), 0.0))
            )
        case "ssc":
            last = windows.delayed(1)
            step, before = graph("Sub", now, last), graph("Sub", last, windows.delayed(2))
            back = graph("Neg", graph("Mul", step, graph("Sign", before)))
            terms = _count(graph, graph("Greater", graph("Min", back, graph("Abs", before)), front.dead_band))
        case _:
            raise NotImplementedError(name)
    return str(terms)


def _count(graph: Graph, flags: str) -> str:
    return str(graph("Cast", flags, to=TensorProto.FLOAT))


def _sniff(graph: Graph, front: SniffFront, frames: str) -> tuple[str, str]:
    levels = _levels(graph, front.levels, frames)
    held = graph("Reshape", _state(graph), [-1, front.channels])
    sniff = graph.rows(graph("Concat", held, levels, axis=0), 0, front.window)
    was_whole, is_whole = (graph("Div", graph.length(rows), [front.window]) for rows in (held, sniff))
    padded, edges = graph("Pad", sniff, [0, 0, front.window, 0]), front.edges.tolist()
    means = [
        graph("ReduceMean", graph.rows(padded, *edges[i : i + 2]), axes=[0]) for i in range(len(edges) - 1)
    ]
    if front.relative:
        means[1:] = [graph("Sub", mean, means[0]) for mean in means[1:]]
    features = _held(graph, graph("Concat", *means, axis=1))
    return graph.rows(features, 0, graph("Sub", is_whole, was_whole)), _pack(graph, sniff)


def _sliding(graph: Graph, front: SlidingFront, frames: str) -> tuple[str, str]:
    levels = _levels(graph, front.levels, frames)
    fresh: list[str | Floats] = [
        np.array([float(front.baseline)]),
        np.zeros(front.channels),
        graph.rows(levels, 0, 1),
    ]
    missing, total, held = _unpack(graph, fresh, [1, front.channels], front.channels)
    windows = _Windows(graph, front, held, levels, 1)
    now = windows.delayed(0)
    features = windows.pool(now)
    if front.baseline:
        taken = graph.rows(levels, 0, graph("Cast", missing, to=TensorProto.INT64))
        total = graph("Add", total, graph("ReduceSum", graph("Pad", taken, [0, 0, 1, 0]), [0], keepdims=0))
        missing = graph("Sub", missing, _count(graph, graph.length(taken)))
        baseline = graph("Expand", graph("Div", total, float(front.baseline)), graph("Shape", features))
        rises = graph("Mul", windows.pool(graph("Sub", now, windows.delayed(1))), float(front.window))
        features = _held(graph, graph("Concat", baseline, graph("Sub", features, baseline), rises, axis=1))
    return features, _pack(graph, missing, total, windows.held)
