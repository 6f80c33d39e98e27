"""Tiny speaker networks with random weights, in the shapes that the publishers export."""

import numpy as np
import onnx
from onnx import numpy_helper

SHERPA = {
    "framework": "3d-speaker",
    "language": "English",
    "sample_rate": "16000",
    "output_dim": "24",
    "normalize_samples": "1",
    "feature_normalize_type": "global-mean",
}
NEMO = {
    "framework": "nemo",
    "language": "English",
    "sample_rate": "16000",
    "output_dim": "24",
    "feat_dim": "64",
    "window_size_ms": "20",
    "window_stride_ms": "10",
    "window_type": "hann",
    "feature_normalize_type": "per_feature",
}

# An x-vector network in small: two layers over time, pooling, and a projection.
_LAYERS = """
    a = Conv<kernel_shape=[3], pads=[1, 1]>(by_filter, first, bias)
    b = Relu(a)
    c = Conv<kernel_shape=[1]>(b, second)
    d = Relu(c)
    pooled = ReduceMean<axes=[2], keepdims=0>(d)
"""


def graph(text, metadata=(), **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.helper.set_model_props(model, dict(metadata))
    return model


def _weights(filters, seed):
    generator = np.random.default_rng(seed)
    shapes = {"first": (64, filters, 3), "bias": (64,), "second": (64, 64, 1), "last": (64, 24)}
    weights = {name: generator.standard_normal(shape, np.float32) / 8 for name, shape in shapes.items()}
    weights["last"] -= weights["last"].mean(axis=0)  # or all embeddings would point one way
    return weights


def tiny_network(metadata=SHERPA, *, names=("x", "embedding"), filters=80, seed=0):
    text = f"""tiny (float[N, T, {filters}] {names[0]}) => (float[N, 24] {names[1]}) {{
        by_filter = Transpose<perm=[0, 2, 1]>({names[0]})
        {_LAYERS}
        {names[1]} = MatMul(pooled, last)
    }}"""
    return graph(text, metadata, **_weights(filters, seed))


def tiny_cam(context="ReduceMean<axes=[2]>(b)"):
    """With a mask from the mean of each 100 frames and a `context`, as PyTorch exports CAM++'s."""
    text = f"""tiny (float[N, T, 80] x) => (float[N, 24] embedding) {{
        by_filter = Transpose<perm=[0, 2, 1]>(x)
        a = Conv<kernel_shape=[3], pads=[1, 1]>(by_filter, first, bias)
        b = Relu(a)
        context = {context}
        segments = AveragePool<kernel_shape=[100], strides=[100], ceil_mode=1>(b)
        column = Unsqueeze(segments, end)
        shape = Shape(segments)
        wider = Concat<axis=0>(shape, hundred)
        copies = Expand(column, wider)
        front = Shape<end=2>(segments)
        flat = Concat<axis=0>(front, end)
        repeated = Reshape(copies, flat)
        length = Shape<start=2>(b)
        cut = Slice(repeated, start, length, end)
        both = Add(context, cut)
        c = Conv<kernel_shape=[1]>(both, second)
        mask = Sigmoid(c)
        d = Mul(b, mask)
        pooled = ReduceMean<axes=[2], keepdims=0>(d)
        embedding = MatMul(pooled, last)
    }}"""
    numbers = {"start": np.array([0]), "end": np.array([-1]), "hundred": np.array([100])}
    return graph(text, SHERPA, **_weights(80, 0), **numbers)


def tiny_nemo():
    text = f"""tiny (float[N, 64, T] by_filter, int64[N] length) => (float[N, 64] top, float[N, 24] embs) {{
        {_LAYERS}
        top = Identity(pooled)
        embs = MatMul(pooled, last)
    }}"""
    return graph(text, NEMO, **_weights(64, 0))
