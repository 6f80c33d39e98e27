"""Computing a segment's mask once, in place of once for each of its frames.

CAM++ (Wang et al., 2023) averages each segment, repeats the average for every frame, and passes the copies
through layers that treat each frame alone. Repeating their result instead gives the same numbers sooner.
"""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import islice, takewhile
from typing import TypeAlias

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from voxprint.errors import ModelError
from voxprint.network.graph import checked_graph
from voxprint.network.runtime import Network
from voxprint.recipe.network import Fbank

Readers: TypeAlias = dict[str, list[NodeProto]]  # by tensor: the nodes that read its values

REPEAT = ["Unsqueeze", "Expand", "Reshape", "Slice"]  # as PyTorch exports it
CHECKED_FRAMES = (150, 470)  # within one segment, and across several
MIN_COSINE = 0.99999


def _chain(node: NodeProto, readers: Readers) -> Iterator[NodeProto]:
    """The nodes after `node`, as long as each is the only one to read the last."""
    while len(readers[node.output[0]]) == 1:
        [node] = readers[node.output[0]]
        yield node


def _integers(node: NodeProto, name: str) -> list[int]:
    return next((list(each.ints) for each in node.attribute if each.name == name), [])


def _is_framewise(node: NodeProto, means: set[str]) -> bool:
    """`means` names the tensors that are the same for every frame."""
    if node.op_type == "Conv":
        return _integers(node, "kernel_shape") == [1]
    return node.op_type in ("Relu", "Sigmoid") or (node.op_type == "Add" and bool(means & {*node.input}))


def _reorder(
    graph: onnx.GraphProto, before: NodeProto, repeat: list[NodeProto], layers: list[NodeProto]
) -> None:
    """Put `layers` between `before` and `repeat`, which no longer needs to look up any shape."""
    unsqueeze, expand, reshape, last = repeat
    repeated, result = last.output[0], layers[-1].output[0]
    layers[0].input[list(layers[0].input).index(repeated)] = before.output[0]
    layers[-1].output[0] = unsqueeze.input[0] = repeated
    last.output[0] = result
    for node, shape in ((expand, _integers(before, "kernel_shape")), (reshape, [0, 0, -1])):
        node.input[1] = f"{node.output[0]}/shape"
        graph.initializer.append(numpy_helper.from_array(np.array(shape, np.int64), node.input[1]))


def _needed_nodes(graph: onnx.GraphProto) -> list[NodeProto]:
    """Those that the outputs depend on, each after the ones that it reads."""
    makers = {name: place for place, node in enumerate(graph.node) for name in node.output}
    needs: dict[int, list[int]] = {}
    waiting = [makers[output.name] for output in graph.output]
    while waiting:
        if (place := waiting.pop()) not in needs:
            needs[place] = [makers[name] for name in graph.node[place].input if name in makers]
            waiting += needs[place]
    return [graph.node[place] for place in TopologicalSorter(needs).static_order()]


def _rewrite(graph: onnx.GraphProto) -> bool:
    """Whether the graph had any such segments."""
    readers: Readers = defaultdict(list)
    for node in graph.node:
        for name in () if node.op_type == "Shape" else node.input:
            readers[name].append(node)
    means = {node.output[0] for node in graph.node if node.op_type == "ReduceMean"}
    found = False
    for pooling in [node for node in graph.node if node.op_type == "AveragePool"]:
        chain = _chain(pooling, readers)
        repeat = list(islice(chain, len(REPEAT)))
        layers = list(takewhile(lambda node: _is_framewise(node, means), chain))
        if [node.op_type for node in repeat] == REPEAT and layers:
            _reorder(graph, pooling, repeat, layers)
            found = True
    if found:
        needed = _needed_nodes(graph)
        del graph.node[:], graph.value_info[:]
        graph.node.extend(needed)
    return found


def with_segment_masks(network: Network, fbank: Fbank) -> Network:
    """The faster network, or the same one if it has no such layers or its embeddings would change."""
    model = checked_graph(network.content, network.name)
    if not _rewrite(model.graph):
        return network
    faster, generator = Network(model.SerializeToString(), network.name), np.random.default_rng(0)
    try:
        for count in CHECKED_FRAMES:
            frames = generator.standard_normal((count, fbank.filters), np.float32).cumsum(axis=0) / 4
            if faster.embed(frames, fbank) @ network.embed(frames, fbank) < MIN_COSINE:
                return network
    except ModelError:  # the layers only looked alike
        return network
    return faster
