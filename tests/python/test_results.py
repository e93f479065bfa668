"""Results as values: arrays, indexing, copies, drawing and streams."""

import base64
import copy
import io
import pickle
import re
import sys
import types
import weakref

import assay as module
import numpy as np
import pytest
from PIL import Image
from support import RED, paint, pixels
from tiny_tasks import BOX_TASKS, NAMES, TASKS


@pytest.fixture
def picture(tmp_path):
    return paint(tmp_path / "a.png", RED, (128, 64))


@pytest.fixture
def run(engine_file, picture):
    return lambda task, **options: module.Engine(engine_file(task))(picture, **options)


def contents(result):
    names = ["xyxy", "scores", "indices", "labels", "tracks", "keypoints", "masks", "xywhr", "mask", "depth"]
    names += ["embedding", "tensors", "task", "names", "path"]
    return {name: getattr(result, name) for name in names} | {"trails": [box.trail for box in result.boxes]}


@pytest.mark.parametrize("task", TASKS)
def test_a_result_of_every_task_survives_pickling_and_copying(run, engine_file, tmp_path, task):
    result = run(task)
    if result.has_boxes:
        module.Tracker().update(result)
    twins = [pickle.loads(pickle.dumps(result, protocol)) for protocol in (0, pickle.HIGHEST_PROTOCOL)]
    for twin in [*twins, copy.copy(result), copy.deepcopy(result)]:
        assert (type(twin), twin, hash(twin)) == (module.Result, result, hash(result))
        np.testing.assert_equal(contents(twin), contents(result))
        np.testing.assert_array_equal(twin.plot(), result.plot())
    for part in (result.boxes, result.classes, result.transform):
        assert pickle.loads(pickle.dumps(part)) == copy.deepcopy(part) == part
    assert result != module.Engine(engine_file(task))(paint(tmp_path / "b.png", (0, 0, 99), (128, 64)))
    assert result != "a result"


def test_arrays_have_a_row_for_each_box(run):
    result = run("detect")
    assert result.xyxy.tolist() == [[32, 16, 96, 48], [8, 8, 40, 24], [96, 40, 112, 56]]
    assert result.xywh[0].tolist() == [64, 32, 64, 32]
    assert result.xyxyn[0].tolist() == [0.25, 0.25, 0.75, 0.75]
    assert result.scores == pytest.approx([0.9, 0.6, 0.4])
    assert result.indices.tolist() == [1, 0, 1]
    assert result.labels.tolist() == [NAMES[1], NAMES[0], NAMES[1]]
    assert (result.keypoints, result.masks, result.xywhr, result.polygons) == (None,) * 4
    assert run("pose").keypoints[0] == pytest.approx(np.array([[40, 20, 0.9], [88, 44, 0.2]]))
    assert run("instances").masks[1].sum() == 32 * 16
    assert run("obb").xywhr[:, 4] == pytest.approx([0.3, 0.1, 1.0])
    with pytest.raises(ValueError, match="read-only"):
        result.xyxy[0] = 0


@pytest.mark.parametrize("task", BOX_TASKS)
def test_indexing_picks_boxes_with_all_their_parts(run, task):
    result = run(task)
    boxes = list(result.boxes)
    for which, places in [
        (result.indices == 1, [0, 2]),
        ([False, True, False], [1]),
        (-1, [2]),
        (np.int64(1), [1]),
        (slice(None, None, -2), [2, 0]),
        ([2, 0], [2, 0]),
        ([], []),
    ]:
        assert result[which].boxes == [boxes[place] for place in places]
    assert [one.boxes for one in result] == [[box] for box in boxes]
    nothing = result[result.scores > 1]
    assert (len(nothing), bool(nothing), nothing.xyxy.shape, nothing.xywhn.shape) == (0, True, (0, 4), (0, 4))
    assert np.array_equal(nothing.plot(), result.picture)
    assert not np.array_equal(result[0].plot(), result.plot())


def test_a_wrong_index_is_refused(run):
    result = run("detect")
    for which, error in [
        (3, IndexError),
        ([True], IndexError),
        ("a", TypeError),
        (0.5, TypeError),
        (True, TypeError),
    ]:
        with pytest.raises(error):
            result[which]
    assert run("classify")[:1].labels.tolist() == ["@red"]
    assert run("depth")
    with pytest.raises(TypeError, match="no boxes or classes"):
        len(run("depth"))


def test_changing_the_list_of_boxes_changes_the_result(run):
    result = run("detect")
    before = copy.copy(result)
    assert result.boxes.pop().score == pytest.approx(0.4)
    result.boxes.sort(key=lambda box: box.score)
    assert result == before[[1, 0]]
    joined = result.boxes
    joined += before.boxes
    assert (len(joined), len(result), len(before)) == (5, 2, 3)
    with pytest.warns(UserWarning, match="left as it was"):
        result.boxes.append("a note")
    assert isinstance(result.boxes, list)
    assert len(result) == 2


def test_numpy_takes_a_result_as_one_object(run):
    results = [run("detect"), run("detect"), run("depth")]
    assert np.array(results, dtype=object).shape == (3,)
    assert np.array(results[:2], dtype=object)[1] is results[1]


def test_a_result_does_not_keep_the_callers_pixels(engine_file, picture):
    frame = pixels(picture)[..., ::-1].copy()
    result, alive = module.Engine(engine_file("detect"))(frame, color="bgr"), weakref.ref(frame)
    assert np.array_equal(result.plot(), module.draw(picture, result))
    del frame
    assert alive() is None
    with pytest.raises(module.InvalidError, match=r"result.plot\(picture\)"):
        result.plot()
    assert "3 found" in result._repr_html_()


@pytest.mark.parametrize("task", TASKS)
def test_a_notebook_shows_the_picture_and_a_table(run, task):
    html = run(task)._repr_html_()
    shown = Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', html)[1])))
    assert shown.size == (128, 64)
    assert "<td>" in html
    assert NAMES[1] not in html  # Its quotes are escaped.


def test_saving_a_drawing_spares_other_pictures(run, picture, tmp_path):
    result = run("detect")
    for _ in range(2):
        result.save(tmp_path / "drawn.png")
    assert np.array_equal(pixels(tmp_path / "drawn.png"), result.plot())
    with pytest.raises(module.InvalidError, match="not Assay's"):
        result.save(picture)


def test_supervision_is_imported_only_when_asked_for(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(module.UnavailableError, match="pip install supervision"):
        run("obb").to_supervision()
    monkeypatch.setitem(sys.modules, "supervision", types.SimpleNamespace(Detections=dict))
    given = run("obb").to_supervision()
    assert (given["class_id"].tolist(), given["tracker_id"]) == ([1, 0, 1], None)
    assert given["data"]["xyxyxyxy"].shape == (3, 4, 2)


def test_a_folder_streams_with_a_stride_and_tracks(engine_file, tmp_path):
    paths = [paint(tmp_path / f"{number}.png", RED) for number in range(5)]
    engine = module.Engine(engine_file("detect"))
    results = list(engine.stream(tmp_path, stride=2, track=True, classes=1))
    assert [result.path for result in results] == [str(path) for path in paths[::2]]
    assert [result.tracks.tolist() for result in results] == [[1, 2]] * 3
    with pytest.raises(module.InvalidError, match="stride"):
        engine.stream(tmp_path, stride=0)


def test_mistakes_that_come_from_ultralytics_lead_to_the_right_call(run, engine_file, tmp_path):
    result = run("detect")
    with pytest.raises(AttributeError, match=r"result\.scores"):
        _ = result.boxes.conf
    with pytest.raises(module.InvalidError, match="list_pictures"):
        module.Engine(engine_file("detect"))(tmp_path)
    with pytest.raises(module.InvalidError, match=r"assay\.save_json"):
        module.save_csv(result, tmp_path / "boxes.json")
