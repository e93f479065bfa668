"""What the server answers to plain HTTP."""

import base64
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import DEMO, RED, json_of, lines_of, paint, pixels

INFER = "/v2/models/classifier/infer"


def test_nested_data_and_other_types(server):
    entry = {
        "name": "image",
        "datatype": "UINT8",
        "shape": [1, 3, 16, 16],
        "data": np.ones((1, 3, 16, 16), int).tolist(),
    }
    assert server.send(INFER, {"inputs": [entry]})[1]["outputs"][0]["data"] == [4, 4, 4]


def test_predict_gives_what_run_prints(assay, server, engines, tmp_path):
    picture = paint(tmp_path / "a.png", RED)
    for name, key, flags, query in [
        ("classifier", "classes", ("--top", 2), "top=2"),
        ("detector", "boxes", ("--iou", 0.9), "iou=0.9"),
    ]:
        printed = json_of(assay("run", engines / f"{name}.assay", picture, "--json", *flags))
        assert len(printed[key]) == 2
        reply = server.send(f"/v2/models/{name}/predict?name=a.png&{query}", picture.read_bytes())
        assert reply == (200, {"input": "a.png", key: printed[key]})


def test_raw_tensors_can_be_declined_on_both_routes(serve, instances, tmp_path):
    picture = paint(tmp_path / "a.png", RED).read_bytes()
    entry = {
        "name": "picture",
        "datatype": "BYTES",
        "shape": [1],
        "data": [base64.b64encode(picture).decode()],
    }
    with serve(instances) as server:
        for is_wanted in (True, False):
            predicted = server.send(f"/v2/models/masks/predict?tensors={is_wanted:d}", picture)[1]
            request = {"inputs": [entry], "parameters": {"tensors": is_wanted}}
            inferred = json.loads(server.send("/v2/models/masks/infer", request)[1]["outputs"][0]["data"][0])
            for result in (predicted, inferred):
                assert ("tensors" in result, result["boxes"][0]["rle"].keys()) == (
                    is_wanted,
                    {"size", "counts"},
                )


def test_a_mask_comes_as_a_data_url_and_a_picture_may_come_in_a_form(assay, server, engines, tmp_path):
    picture = DEMO / "pictures/shapes1.jpg"
    assay("run", engines / "shapes.assay", picture, "-o", tmp_path / "mask.png")
    head = b'--X\r\nContent-Disposition: form-data; name="file"; filename="mine.jpg"\r\n\r\n'
    form = head + picture.read_bytes() + b"\r\n--X--\r\n"
    _, reply = server.send(
        "/v2/models/shapes/predict", form, {"Content-Type": "multipart/form-data; boundary=X"}
    )
    assert reply["input"] == "mine.jpg"
    mask = io.BytesIO(base64.b64decode(reply["mask"].removeprefix("data:image/png;base64,")))
    np.testing.assert_array_equal(pixels(mask), pixels(tmp_path / "mask.png"))


def test_serve_equals_run_on_coco(assay, serve, yolo, shared_data):
    printed = lines_of(assay("run", yolo, shared_data / "coco/images", "--json"))
    with serve(yolo) as server, ThreadPoolExecutor(8) as pool:
        files = [(shared_data / line["input"]).read_bytes() for line in printed]
        replies = pool.map(lambda file: server.send("/v2/models/yolo/predict", file)[1]["boxes"], files)
        assert list(replies) == [line["boxes"] for line in printed]
    assert sum(len(line["boxes"]) for line in printed) > 100


def request(**changes):
    entry = {"name": "image", "datatype": "FP32", "shape": [1, 3, 16, 16], "data": [0] * 768} | changes
    return {"inputs": [{key: value for key, value in entry.items() if value is not None}]}


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (json.dumps(request())[:-9], "not JSON"),
        ("", "not JSON"),
        ("[" * 100_000, "nested more than 64"),
        ('{"inputs":[{"data":' + "[" * 100_000, "nested more than 64"),
        ('{"a":[' + "{}," * 100_000 + "{}]}", "over 65536 values"),
        ("[]", "'inputs' is missing"),
        ({"inputs": [7]}, "'name' is missing"),
        ({"inputs": []}, "'image' is missing"),
        (request(data=[0] * 767), "does not fit the shape"),
        (request(data=[[0] * 384] * 2), "does not fit the shape"),
        (request(data=[[0] * 767, [0]]), "ragged"),
        (request(data=[[0] * 767, 0]), "ragged"),
        (request(data=[None] * 768), "not null"),
        (request(data=["0"] * 768), "not text"),
        (request(data={"index": 0}), "must be a list"),
        (request(data=None), "either 'data' or"),
        (request(shape=[1, 16, 16, 3]), "another order"),
        (request(shape=[-1, 3, 16, 16]), "none negative"),
        (request(shape=[2**31 - 1] * 4), "input 'image'"),
        (request(shape=[0, 3, 16, 16], data=[]), "has shape [0, 3, 16, 16]"),
        (request(datatype="FLOAT"), "no datatype 'FLOAT'"),
        (request(datatype="UINT8", data=[256] * 768), "UINT8 cannot hold"),
        (request(data=None, parameters={"binary_data_size": 3072}), "the body has 0 left"),
        (request(datatype="BYTES", shape=[1], data=["bm8="]), "picture"),
        ({"inputs": request()["inputs"] * 2}, "given twice"),
        (request() | {"outputs": [{"name": "scores"}]}, "no output 'scores'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_misshapen_request_gets_400(server, body, phrase):
    status, reply = server.send(INFER, body)
    assert status == 400
    assert phrase in reply["error"]


@pytest.mark.parametrize(
    ("length", "extra"), [("-1", 3072), ("x", 3072), ("999999", 3072), (None, 3071), (None, 3073)]
)
def test_binary_sizes_that_do_not_add_up_get_400(server, length, extra):
    head = json.dumps(request(data=None, parameters={"binary_data_size": 3072})).encode()
    assert (
        server.send(INFER, head + bytes(extra), {"Inference-Header-Content-Length": length or len(head)})[0]
        == 400
    )


@pytest.mark.parametrize(
    ("path", "body", "status", "phrase"),
    [
        ("/v2/models/other/infer", b"{}", 404, "no model 'other'"),
        ("/v2/models/classifier/versions/2", None, 404, "only version"),
        ("/" + "a" * 8000, None, 404, "no such route"),
        (INFER, None, 405, "takes POST"),
        ("/v2/models/classifier/predict", b"\xff\xd8\xff\xe0", 400, "cut short"),
        ("/v2/models/classifier/predict", b"", 400, "empty"),
        ("/v2/models/classifier/predict", b"cat.jpg", 400, "--data-binary @cat.jpg"),
        ("/v2/models/classifier/predict?top=0", b"x", 400, "'top' must be"),
        ("/v2/models/classifier/predict?conf=0.5", b"x", 400, "no parameter 'conf'"),
        ("/v2/models/arithmetic/predict", b"x", 400, "has no recipe"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_other_mistakes(server, path, body, status, phrase):
    found, reply = server.send(path, body)
    assert found == status
    assert phrase in reply["error"]


def test_a_token(serve, engines):
    with serve(engines / "classifier.assay", "--token", "secret") as server:
        assert server.send("/v2/health/ready")[0] == server.send("/")[0] == 200
        for wrong in ("", "Bearer ", "Bearer secre", "Bearer secretsecret", "secret"):
            for path, body in [(INFER, request()), ("/metrics", None), ("/v2/models/classifier", None)]:
                assert server.send(path, body, {"Authorization": wrong})[0] == 401
        assert server.send(INFER, request(), {"Authorization": "Bearer secret"})[0] == 200


def test_it_does_not_start_on_a_taken_port_or_with_two_models_of_one_name(assay, server, engines):
    engine = engines / "classifier.assay"
    assert "already in use" in assay("serve", engine, "--port", server.port, status=2).stderr
    assert "both be the model 'classifier'" in assay("serve", engine, engine, "--port", 0, status=2).stderr


def test_an_engine_that_fails_its_replay_is_never_served(assay, engines, tmp_path):
    with (
        zipfile.ZipFile(engines / "classifier.assay") as old,
        zipfile.ZipFile(tmp_path / "a.assay", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, bytes(len(old.read(name))) if name.endswith("0/output0") else old.read(name))
    result = assay("serve", tmp_path / "a.assay", "--port", 0, status=1)
    assert (result.stdout, "other answers" in result.stderr) == ("", True)
