import logging
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import onnx
import pytest
from networks import graph, tiny_cam, tiny_nemo, tiny_network
from onnx import helper, numpy_helper
from voices import clip

from voxprint.errors import LimitError, ModelError
from voxprint.features.fbank import log_filter_banks
from voxprint.network import Network, quantisation, read_network, sources
from voxprint.network.graph import checked_graph
from voxprint.network.segments import with_segment_masks
from voxprint.recipe.network import Fbank

FBANK = Fbank()
FRAMES = log_filter_banks(clip("john-test"), FBANK)


def network_of(model):
    return Network(model.SerializeToString(), "net.onnx")


def refusal(content):
    with pytest.raises(ModelError) as raised:
        network = Network(content, "net.onnx")
        network.dimensions(network.fbank({}))
    message = str(raised.value)
    assert message.startswith("net.onnx: ") and "\n" not in message
    return message


@pytest.mark.parametrize("model", [tiny_network(), tiny_nemo()])
def test_both_layouts_give_a_unit_embedding_whatever_the_gain(model):
    network = network_of(model)
    fbank = network.fbank({})
    frames = log_filter_banks(clip("john-test"), fbank)
    assert network.dimensions(fbank) == 24
    assert network.embed(frames, fbank) @ network.embed(frames + 3, fbank) == pytest.approx(1, abs=1e-5)


def test_windows_are_equal_and_add():
    network = network_of(tiny_network())
    parts = [network.embed_windows(FRAMES[start : start + 150], FBANK, 200) for start in (0, 150, 300)]
    np.testing.assert_allclose(network.embed_windows(FRAMES[:450], FBANK, 200), sum(parts), atol=1e-4)
    assert np.linalg.norm(parts[0]) == pytest.approx(150)


def test_a_few_frames_are_enough():
    pool = "AveragePool<kernel_shape=[50]>"
    text = f"""g (float[N, T, 80] x) => (float[N, 80] y) {{
        a = Transpose<perm=[0, 2, 1]>(x)  b = Relu(a)  c = {pool}(b)  y = ReduceMax<axes=[2], keepdims=0>(c)
    }}"""
    assert network_of(graph(text)).embed(FRAMES[100:105], FBANK).shape == (80,)


def test_threads_share_a_network_from_its_start():
    network, lengths = network_of(tiny_network()), range(100, 500, 25)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda count: network.embed(FRAMES[:count], FBANK), lengths))
    np.testing.assert_array_equal(together, [network.embed(FRAMES[:count], FBANK) for count in lengths])


def test_damaged_files_are_refused_without_noise(capfd):
    content = tiny_network().SerializeToString()
    for damaged in (b"", b"version https://git-lfs.github.com/spec/v1\n", content[: len(content) // 2]):
        assert "not an ONNX file, or is damaged" in refusal(damaged)
    assert "is damaged" in refusal(content.replace(b"Relu", b"Rulu"))
    model = tiny_network()
    model.graph.initializer[-1].raw_data = np.full((64, 24), np.nan, np.float32).tobytes()
    assert "gives no embedding" in refusal(model.SerializeToString())
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "text",
    [
        "voice (int64[N, T] phonemes) => (float[N, T] y) { y = Cast<to=1>(phonemes) }",
        "waveform (float[N, T] x) => (float[N, T] y) { y = Relu(x) }",
        "recogniser (float[N, T, 80] x) => (float[N, T, 80] y) { y = Relu(x) }",
        "detector (float[N, T, 80] x) => (float[N, T] y) { y = ReduceMax<axes=[2], keepdims=0>(x) }",
        "fixed (float[N, 300, 80] x) => (float[N, 80] y) { y = ReduceMax<axes=[1], keepdims=0>(x) }",
        "constant (float[N, T, 80] x) => (float[2] y) { y = Constant<value_floats=[1.0, 2.0]>() }",
    ],
)
def test_other_kinds_of_model_are_refused(text):
    assert "is no speaker model" in refusal(graph(text).SerializeToString())


@pytest.mark.parametrize("place", ["weights", "attribute", "subgraph", "sparse", "function"])
def test_no_other_file_is_read(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outside = numpy_helper.from_array(np.ones(4, np.float32), "outside")
    (tmp_path / "other.bin").write_bytes(outside.raw_data)
    onnx.external_data_helper.set_external_data(outside, "other.bin")
    outside.ClearField("raw_data")
    model, constant = tiny_network(), helper.make_node("Constant", [], ["c2"], value=outside)
    if place == "weights":
        model.graph.initializer.append(outside)
    elif place == "attribute":
        model.graph.node.append(constant)
    elif place == "subgraph":
        branch = helper.make_graph([constant], "branch", [], [])
        model.graph.node.append(helper.make_node("If", ["x"], ["y"], then_branch=branch))
    elif place == "sparse":
        model.graph.sparse_initializer.add().values.CopyFrom(outside)
    else:
        model.functions.add().node.append(constant)
    assert "other files" in refusal(model.SerializeToString())


def test_a_compiled_model_is_not_loaded():
    model = tiny_network()
    model.graph.node.append(helper.make_node("EPContext", ["x"], ["y"], domain="com.microsoft"))
    assert "compiled model" in refusal(model.SerializeToString())


@pytest.mark.parametrize(("pads", "counted"), [(0, 0), (1, 1)])
def test_pooling_counts_padding_only_where_there_is_some(pads, counted):
    pool = f"AveragePool<ceil_mode=1, count_include_pad=1, kernel_shape=[9], pads=[{pads}, {pads}]>"
    model = graph(f"g (float[1, 1, T] x) => (float[1, 1, U] y) {{ y = {pool}(x) }}")
    node = checked_graph(model.SerializeToString(), "net.onnx").graph.node[0]
    assert helper.get_node_attr_value(node, "count_include_pad") == counted


def test_a_quantised_network_is_smaller_and_agrees(monkeypatch, capfd):
    monkeypatch.setattr(logging.root, "handlers", [])
    network = network_of(tiny_network())
    smaller = quantisation.quantised(network, FBANK)
    assert len(smaller.content) < 0.6 * len(network.content)
    assert smaller.embed(FRAMES, FBANK) @ network.embed(FRAMES, FBANK) > 0.99
    assert quantisation.quantised(network, FBANK).content == smaller.content
    assert capfd.readouterr() == ("", "") and not logging.root.handlers


def test_a_network_that_rounding_would_harm_stays_as_it_is():
    model = tiny_network()
    first, _, second, _ = (numpy_helper.to_array(each).copy() for each in model.graph.initializer)
    first[0] *= 1e4  # one channel then takes the whole range
    second[:, 0] /= 1e4
    model.graph.initializer[0].raw_data, model.graph.initializer[2].raw_data = (
        first.tobytes(),
        second.tobytes(),
    )
    network = network_of(model)
    assert quantisation.quantised(network, FBANK) is network


def test_a_segments_mask_is_computed_before_it_is_repeated_and_nothing_changes():
    network = network_of(tiny_cam())
    faster = with_segment_masks(network, FBANK)
    kinds = [node.op_type for node in checked_graph(faster.content, "").graph.node]
    assert kinds.index("Sigmoid") < kinds.index("Expand") and "Concat" not in kinds
    for count in (80, 100, 101, 200, len(FRAMES)):
        expected = network.embed(FRAMES[:count], FBANK)
        np.testing.assert_allclose(faster.embed(FRAMES[:count], FBANK), expected, atol=1e-6)


@pytest.mark.parametrize("model", [tiny_network(), tiny_cam("Neg(b)"), tiny_cam("ReduceMean<axes=[1]>(b)")])
def test_a_network_whose_mask_varies_within_a_segment_or_that_has_none_stays_as_it_is(model):
    network = network_of(model)
    assert with_segment_masks(network, FBANK) is network


def test_reading_a_path(tmp_path, monkeypatch):
    (tmp_path / "net.onnx").write_bytes(b"12345")
    assert read_network(tmp_path / "net.onnx") == b"12345"
    for path in (tmp_path, tmp_path / "absent.onnx"):
        with pytest.raises(ModelError, match="cannot be read"):
            read_network(path)
    monkeypatch.setattr(sources, "MAX_BYTES", 4)
    with pytest.raises(LimitError):
        read_network(tmp_path / "net.onnx")


def test_reading_from_the_hub(tmp_path, monkeypatch):
    def download(repository, file, revision):
        if (repository, file, revision) != ("owner/repo", "folder/net.onnx", "v2"):
            raise OSError("404 Not Found.\nA long explanation")
        return tmp_path / "net.onnx"

    (tmp_path / "net.onnx").write_bytes(b"12345")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert read_network("hf://owner/repo@v2/folder/net.onnx") == b"12345"
    with pytest.raises(ModelError, match=r"cannot be downloaded \(404 Not Found\)\. Check"):
        read_network("hf://owner/repo/net.onnx")
    with pytest.raises(ModelError, match="does not name a file"):
        read_network("hf://owner/repo")
