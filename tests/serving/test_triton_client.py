"""What the server answers to Triton's own client."""

import json

import numpy as np
import pytest
import tiny_models
import tritonclient.http as triton
from support import GREEN, RED, paint
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def infer(client, model, arrays, binary=True, **options):
    inputs = [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, binary
        )
        for name, array in arrays.items()
    ]
    return client.infer(model, inputs, **options)


@pytest.fixture
def client(server):
    return triton.InferenceServerClient(server.address)


def test_tritons_client_reads_the_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("classifier", "1")
    assert not client.is_model_ready("other")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    metadata = client.get_model_metadata("classifier")
    assert metadata["inputs"] == [{"name": "image", "datatype": "FP32", "shape": [-1, 3, 16, 16]}]
    assert metadata["outputs"] == [{"name": "logits", "datatype": "FP32", "shape": [-1, 3]}]
    assert client.get_model_config("classifier")["input"][0]["data_type"] == "TYPE_FP32"
    assert len(client.get_model_repository_index()) == 4


def test_a_classifier_is_configured_as_tritons_image_client_needs(client):
    configuration = client.get_model_config("classifier")
    assert configuration["max_batch_size"] == 4
    assert configuration["input"] == [
        {"name": "image", "data_type": "TYPE_FP32", "dims": [3, 16, 16], "format": "FORMAT_NCHW"}
    ]
    assert client.get_model_config("arithmetic")["max_batch_size"] == 0


@pytest.mark.parametrize("is_binary", [True, False])
def test_it_gives_the_best_classes_as_triton_does(client, is_binary):
    images = tiny_models.noise(2, 3, 16, 16) * tiny_models.floats([[0, 1, 0], [1, 0, 0.5]])[..., None, None]
    logits = infer(client, "classifier", {"image": images}).as_numpy("logits")
    wanted = triton.InferRequestedOutput("logits", is_binary, class_count=2)
    texts = infer(client, "classifier", {"image": images}, outputs=[wanted]).as_numpy("logits")
    found = [[(text.decode() if is_binary else text).split(":") for text in row] for row in texts]
    assert [row[0][1:] for row in found] == [["1", "green"], ["0", "<b>red</b>"]]
    values = [[float(value) for value, *_ in row] for row in found]
    np.testing.assert_allclose(values, -np.sort(-logits)[:, :2], atol=1e-5)


@pytest.mark.parametrize("sends_binary", [True, False])
@pytest.mark.parametrize("gets_binary", [True, False, None])
def test_tritons_client_infers(client, sends_binary, gets_binary):
    images = tiny_models.noise(7, 3, 16, 16)
    outputs = None if gets_binary is None else [triton.InferRequestedOutput("logits", gets_binary)]
    result = infer(client, "classifier", {"image": images}, sends_binary, outputs=outputs, request_id='a "b"')
    np.testing.assert_allclose(result.as_numpy("logits"), 4 * images.mean((2, 3)), rtol=1e-5)
    assert result.get_response()["id"] == 'a "b"'
    assert ("data" in result.get_output("logits")) == (gets_binary is False)


def test_tritons_client_sends_pictures_and_gets_errors(client, tmp_path):
    files = np.array([paint(tmp_path / "a.png", color).read_bytes() for color in (GREEN, RED)], object)
    results = infer(client, "classifier", {"image": files}).as_numpy("result")
    assert [json.loads(one)["classes"][0]["index"] for one in results] == [1, 0]
    results = infer(client, "classifier", {"image": files}, parameters={"top": 1}).as_numpy("result")
    assert len(json.loads(results[0])["classes"]) == 1
    with pytest.raises(InferenceServerException, match="picture 2: "):
        infer(client, "classifier", {"image": np.array([*files, b"text"], object)})
    with pytest.raises(InferenceServerException, match="compressed"):
        infer(client, "classifier", {"image": files}, request_compression_algorithm="gzip")
    with pytest.raises(InferenceServerException, match="no input 'picture'"):
        infer(client, "classifier", {"picture": tiny_models.noise(1, 3, 16, 16)})
