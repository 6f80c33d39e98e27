"""Running a speaker network under ONNX Runtime, on one thread."""

import hashlib
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from voxprint.arrays import Arrays, Floats
from voxprint.errors import ModelError
from voxprint.extras import require
from voxprint.features.fbank import normalised
from voxprint.network.metadata import published_keys
from voxprint.recipe.network import Fbank

WAY_OUT = "Use a speaker-embedding model from WeSpeaker, 3D-Speaker or sherpa-onnx."
MAX_DIMENSIONS = 2048
FEWEST_FRAMES = 80  # fewer are repeated, since strides and pooling can leave nothing of them


class Network:
    """Filter banks in, an embedding out. It starts on first use, and threads may share it."""

    def __init__(self, content: bytes, name: str = "The model's network") -> None:
        self.content, self.name = content, name
        self._lock = threading.Lock()
        self._started: Any = None

    @contextmanager
    def _blaming_the_file(self, failure: str) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no other common root
            cause = " ".join(str(error).rpartition(" : ")[2].split())[:160]
            raise ModelError(f"{self.name}: {failure} ({cause}). {WAY_OUT}") from error

    @property
    def _session(self) -> Any:
        with self._lock:
            if self._started is None:
                self._started = self._start()
            return self._started

    def _start(self) -> Any:
        require("neural", "A model with a network")
        import onnxruntime

        from voxprint.network.graph import checked_graph

        model = checked_graph(self.content, self.name)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures are raised, not printed
        options.enable_mem_pattern = False  # it would keep a plan for each length of input
        # The same bytes could also pass for ONNX Runtime's own format, which was not checked.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        if any(node.op_type == "QLinearConv" for node in model.graph.node):
            # It is in 8 bits already. Looking for more to fuse would dequantise a tensor once per reader.
            options.add_session_config_entry("session.disable_quant_qdq", "1")
        with self._blaming_the_file("is damaged, or too new for this ONNX Runtime"):
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        kinds = [(each.type, len(each.shape)) for each in session.get_inputs()]
        if kinds[:1] != [("tensor(float)", 3)] or kinds[1:] not in ([], [("tensor(int64)", 1)]):
            listed = ", ".join(repr(each.name[:40]) for each in session.get_inputs()[:5]) or "nothing"
            raise ModelError(
                f"{self.name}: is no speaker model: it takes {listed}, not filter banks. {WAY_OUT}"
            )
        return session

    def _filters_axis(self) -> int:
        """1 for NeMo's (batch, filters, frames), else 2."""
        frames, *length = self._session.get_inputs()
        fixed = [axis for axis in (1, 2) if isinstance(frames.shape[axis], int)]
        return fixed[-1] if fixed else 1 if length else 2

    def fbank(self, keys: Mapping[str, object]) -> Fbank:
        """The front end that the file describes, with a recipe's `keys` laid over it."""
        session = self._session
        frames = session.get_inputs()[0]
        names = frames.name, session.get_outputs()[-1].name
        published = published_keys(session.get_modelmeta().custom_metadata_map, names)
        if isinstance(filters := frames.shape[self._filters_axis()], int):
            published["filters"] = filters
        try:
            return msgspec.convert(published | dict(keys), Fbank, strict=False)
        except msgspec.ValidationError as error:
            raise ModelError(
                f"{self.name}: is no speaker model with a known front end ({error}). {WAY_OUT}"
            ) from error

    def dimensions(self, fbank: Fbank) -> int:
        """The embedding's size. Two trial runs show that any length gives one vector, and not the same."""
        generator = np.random.default_rng(0)
        first, second = (
            self.embed(generator.standard_normal((count, fbank.filters), np.float32), fbank)
            for count in (FEWEST_FRAMES, 150)
        )
        if len(first) != len(second) or not 2 <= len(first) <= MAX_DIMENSIONS or (first == second).all():
            raise self._no_embedding()
        return len(first)

    def _no_embedding(self) -> ModelError:
        return ModelError(
            f"{self.name}: is no speaker model, or is damaged: it gives no embedding. {WAY_OUT}"
        )

    def feed(self, frames: Floats, fbank: Fbank) -> Arrays:
        """The network's inputs for (frames, filters), by name."""
        frames = np.resize(frames, (FEWEST_FRAMES, fbank.filters)) if len(frames) < FEWEST_FRAMES else frames
        batch = normalised(frames, fbank)[None].swapaxes(2, self._filters_axis())
        values: list[Any] = [np.ascontiguousarray(batch, np.float32), np.array([len(frames)], np.int64)]
        return {each.name: value for each, value in zip(self._session.get_inputs(), values, strict=False)}

    def embed(self, frames: Floats, fbank: Fbank) -> Floats:
        """The unit embedding of (frames, filters) in one run, whose memory grows with their number."""
        session, feed = self._session, self.feed(frames, fbank)
        with self._blaming_the_file("is no speaker model: it fails on filter banks"):
            # NeMo's first output is its training speakers' logits.
            output = np.asarray(session.run([session.get_outputs()[-1].name], feed)[0], np.float32)
        length = np.linalg.norm(output.astype(np.float64))
        if output.ndim == 0 or output.size != output.shape[-1] or not 0 < length < np.inf:
            raise self._no_embedding()
        return output.ravel() / np.float32(length)

    def embed_windows(self, frames: Floats, fbank: Fbank, longest: int) -> Floats:
        """The embeddings of equal windows of at most `longest` frames, weighted by length and summed."""
        windows = np.array_split(frames, -(-len(frames) // longest))
        return np.asarray(sum(len(window) * self.embed(window, fbank) for window in windows))


_in_use = WeakValueDictionary[bytes, Network]()


def shared_network(content: bytes) -> Network:
    """One Network for all the bands and models in this process that have the same."""
    return _in_use.setdefault(hashlib.sha256(content).digest(), Network(content))
