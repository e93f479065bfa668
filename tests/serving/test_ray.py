"""assay.ray, on a real Ray of two CPUs."""

import io
import os
import shutil
import signal
import tempfile
import threading
import time
from pathlib import Path

import assay as package
import assay.ray as assay_ray
import numpy as np
import psutil
import pyarrow.parquet
import pytest
import ray
from support import BLUE, DEMO, GREEN, RED, lines_of, paint, pixels


@pytest.fixture(scope="module", autouse=True)
def cluster():
    """A socket's path must be short, so its folder is not pytest's."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        ray.init(
            "local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=2**28,
            _temp_dir=folder,
            _node_ip_address="127.0.0.1",
        )
        yield
        ray.shutdown()


def rows_in(folder):
    return sorted(pyarrow.parquet.read_table(folder).to_pylist(), key=lambda row: row["input"])


def workers():
    """Those of our own cluster that are running a batch."""
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            if "Predictor" in process.cmdline()[0] and process.cmdline()[0].strip().endswith(".submit"):
                found.append(process.pid)
        except (psutil.Error, IndexError):
            continue
    return found


def test_a_bad_picture_is_a_row_with_an_error(engines, tmp_path):
    for name, color in [("a.png", RED), ("sub/b.jpg", GREEN), (os.fsdecode(b"\xe9.png"), BLUE)]:
        paint(tmp_path / "in" / name, color)
    (tmp_path / "in/cut.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    summary = assay_ray.run_folder(
        engines / "classifier.assay", tmp_path / "in", tmp_path / "out", top=1, workers=1
    )
    assert summary == (4, 1)
    a, cut, b, other = rows_in(tmp_path / "out")
    assert [[one["index"] for one in row["classes"]] for row in (a, b, other)] == [[0], [1], [2]]
    assert (cut["classes"], "cut short" in cut["error"], a["error"]) == (None, True, None)
    with pytest.raises(package.InvalidError, match="not empty"):
        assay_ray.run_folder(engines / "classifier.assay", tmp_path / "in", tmp_path / "out")


def test_an_address_and_masks(engines, tmp_path):
    assay_ray.run_folder(engines / "shapes.assay", (DEMO / "pictures").as_uri(), (tmp_path / "out").as_uri())
    engine = package.Engine(engines / "shapes.assay")
    for row, path in zip(rows_in(tmp_path / "out"), package.list_pictures(DEMO / "pictures"), strict=True):
        np.testing.assert_array_equal(pixels(io.BytesIO(row["mask"])), engine(path).mask)


def test_the_actor_in_a_pipeline_of_ones_own(engines):
    images = np.tile(np.uint8([RED, GREEN, BLUE] * 3)[:, None, None], (1, 8, 8, 1))
    results = ray.data.from_items([{"id": i, "image": image} for i, image in enumerate(images)]).map_batches(
        assay_ray.Predictor,
        fn_constructor_args=[engines / "classifier.assay", "image"],
        fn_constructor_kwargs={"color": "bgr"},
        compute=ray.data.ActorPoolStrategy(size=1),
        batch_size=9,
    )
    assert {row["id"]: row["classes"][0]["index"] for row in results.take_all()} == {
        i: 2 - i % 3 for i in range(9)
    }


def test_ray_equals_run_on_coco(assay, yolo, shared_data, tmp_path):
    assay_ray.run_folder(yolo, shared_data / "coco/images", tmp_path)
    printed = sorted(
        lines_of(assay("run", yolo, shared_data / "coco/images", "--json")), key=lambda line: line["input"]
    )
    for line in printed:
        for box in line["boxes"]:
            box.update(score=float(np.float32(box["score"])), xyxy=np.float32(box["xyxy"]).tolist())
    assert [(row["input"], row["boxes"]) for row in rows_in(tmp_path)] == [
        (line["input"], line["boxes"]) for line in printed
    ]


def test_a_worker_that_is_killed_loses_and_repeats_no_row(engines, tmp_path):
    (tmp_path / "in").mkdir()
    names = [shutil.copy(DEMO / "pictures/shapes1.jpg", tmp_path / f"in/{i:03}.jpg") for i in range(400)]
    killed, finished = [], threading.Event()

    def kill_one():
        while not killed and not finished.is_set():
            if any(Path(tmp_path, "out").glob("*.parquet")) and (busy := workers()):
                os.kill(busy[0], signal.SIGKILL)
                killed.append(busy[0])
            time.sleep(0.01)

    killer = threading.Thread(target=kill_one)
    killer.start()
    try:
        summary = assay_ray.run_folder(
            engines / "shapes.assay", tmp_path / "in", tmp_path / "out", batch_size=16
        )
    finally:
        finished.set()
        killer.join()
    assert killed
    assert summary == (400, 0)
    assert [row["input"] for row in rows_in(tmp_path / "out")] == list(map(str, names))


def test_a_tables_own_boxes_stay_beside_raw_tensors(instances, tmp_path):
    predictor = assay_ray.Predictor(instances, threads=1)
    paths = np.array([str(paint(tmp_path / "a.png", RED))], object)
    assert predictor({"path": paths})["boxes"].to_pylist()[0][0]["label"] == "dog"
    with pytest.warns(UserWarning, match="keeps its own 'boxes'"):
        table = predictor({"path": paths, "boxes": np.array([7])})
    assert (table.column_names, table["boxes"].to_pylist()) == (["path", "boxes", "tensors", "error"], [7])


def test_the_actor_keeps_the_columns_that_it_is_given(engines, tmp_path):
    predictor = assay_ray.Predictor(engines / "classifier.assay", threads=1)
    paths = np.array([str(paint(tmp_path / "a.png", RED)), None], object)
    table = predictor({"path": paths, "ragged": np.array([np.ones((1, 2)), np.ones((2, 3))], object)})
    assert table.column_names == ["path", "ragged", "classes", "error"]
    advice = "there is no picture in this row: give its path, its bytes or an array"
    assert table["error"].to_pylist() == [None, advice]
    with pytest.raises(package.InvalidError, match="replace the column 'error'"):
        predictor({"path": paths, "error": paths})
