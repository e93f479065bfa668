"""YOLO text, COCO's JSON and CSV: from the program and from Python, and back through `assay eval`."""

import csv
import json

import assay as module
import pytest
from support import BLUE, GREEN, RED, files_in, json_of, paint, pixels
from tiny_tasks import BOX_TASKS, NAMES


@pytest.fixture
def pictures(tmp_path):
    names = {"=a.png": RED, "b, é.png": GREEN, "c.png": BLUE}
    return [paint(tmp_path / "set/images" / name, color, (128, 64)) for name, color in names.items()]


@pytest.fixture
def label(assay, engine_file, pictures, tmp_path):
    def run(task, *flags, status=0):
        return assay("run", engine_file(task), "set/images", *flags, cwd=tmp_path, status=status)

    return run


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


WAYS = {
    "yolo": (["-o", "set", "--save-txt"], "set"),
    "yolo with scores": (["-o", "set", "--save-txt", "--save-conf"], "set"),
    "coco": (["-o", "out/boxes.json"], "out/boxes.json"),
    "coco in a folder": (["-o", "out", "--save-json"], "out"),
    "csv": (["-o", "set/images/table.csv"], "set/images/table.csv"),
    "csv in a folder": (["-o", "out", "--save-csv", "--no-overlays"], "out"),
}


@pytest.mark.parametrize(
    ("task", "way"),
    [
        (task, way)
        for task in [*BOX_TASKS, "classify"]
        for way in WAYS
        if task in BOX_TASKS or "coco" not in way
    ],
)
def test_an_engine_scores_perfectly_on_its_own_results(assay, engine_file, label, tmp_path, task, way):
    flags, data = WAYS[way]
    label(task, *flags)
    report = json_of(assay("eval", engine_file(task), tmp_path / data, "--json"))
    assert report["samples"] == 3
    metrics = report["metrics"]
    if task == "instances" and "yolo" in way:  # An outline's box is the mask's extent, not the model's box.
        metrics = {"mask_map": metrics["mask_map"]}
    assert min(metrics.values()) == pytest.approx(1)


@pytest.mark.parametrize("task", BOX_TASKS)
def test_python_writes_what_the_program_does(engine_file, label, pictures, tmp_path, task):
    label(task, "-o", "set", "--save-txt", "--save-json", "--save-csv", "--no-overlays", "--no-tensors")
    folder, results = tmp_path / "set", module.Engine(engine_file(task))(pictures)
    module.save_json(results, folder / "ours.json")
    module.save_csv(iter(results), folder / "ours.csv")
    results[2].save_txt(folder / "ours.txt")
    for ours, theirs in [("json", "predictions.json"), ("csv", "predictions.csv"), ("txt", "labels/c.txt")]:
        assert (folder / f"ours.{ours}").read_text() == (folder / theirs).read_text() != ""
    assert not [name for name in files_in(folder) if "overlay" in name]


def test_the_values_are_those_of_each_format(label, tmp_path):
    label("pose", "-o", "set", "--save-txt", "--save-conf", "--save-json", "--confidence", 0.8)
    assert (
        tmp_path / "set/labels/c.txt"
    ).read_text() == "1 0.5 0.5 0.5 0.5 0.3125 0.3125 0.9 0.6875 0.6875 0.2 0.9\n"
    coco = json.loads((tmp_path / "set/predictions.json").read_text())
    assert coco["images"][2] == {"id": 3, "file_name": "images/c.png", "width": 128, "height": 64}
    assert coco["categories"] == [{"id": 1, "name": NAMES[0]}, {"id": 2, "name": NAMES[1]}]
    last = coco["annotations"][2]
    assert (last["bbox"], last["keypoints"], last["category_id"]) == (
        [32, 16, 64, 32],
        [40, 20, 2, 88, 44, 1],
        2,
    )


def test_text_stays_text_in_a_spreadsheet(label, tmp_path):
    label("detect", "-o", "set/images/table.csv")
    rows = rows_of(tmp_path / "set/images/table.csv")
    assert {row["file"] for row in rows} == {"'=a.png", "b, é.png", "c.png"}
    assert {row["name"] for row in rows} == {"'" + name for name in NAMES}


def test_a_table_is_read_as_a_spreadsheet_saves_it(assay, engine_file, pictures, tmp_path):
    lines = [
        "My labels",
        "File;Name;X1;Y1;X2;Y2",
        "c.png;=1+1;8,0;8;40;24",
        "c.png;bird;1;1;5;5",
        "=a.png;;;;;",
    ]
    table = tmp_path / "set/table.csv"
    table.write_text("\r\n".join(lines), encoding="utf-8-sig")
    report = json_of(assay("eval", engine_file("detect"), table, "--json"))
    assert report["samples"] == 2
    assert "'bird'" in "".join(report["warnings"])
    table.write_text("\n".join([*lines, "c.png;=1+1;8;eight;40;24"]))
    assert "table.csv:6: its 'y1' is 'eight'" in assay("eval", engine_file("detect"), table, status=2).stderr


def test_a_picture_without_boxes_is_kept(label, tmp_path):
    label("detect", "-o", "set", "--save-txt", "--save-csv", "--confidence", 0.99)
    assert (tmp_path / "set/labels/c.txt").read_text() == ""
    assert [row["x1"] for row in rows_of(tmp_path / "set/predictions.csv")] == [""] * 3


@pytest.mark.parametrize(
    "name", ["labels/c.txt", "labels/classes.txt", "predictions.json", "predictions.csv"]
)
def test_only_assays_own_files_are_replaced(label, tmp_path, name):
    flags = ("-o", "set", "--save-txt", "--save-json", "--save-csv")
    label("detect", *flags)
    label("detect", *flags, "--confidence", 0.8)
    assert len((tmp_path / "set/labels/c.txt").read_text().splitlines()) == 1
    edited = tmp_path / "set" / name
    edited.write_text(edited.read_text() + "0")
    before = {file: (tmp_path / file).read_bytes() for file in files_in(tmp_path)}
    assert "may hold labels" in label("detect", *flags, status=2).stderr
    assert {file: (tmp_path / file).read_bytes() for file in files_in(tmp_path)} == before


def test_python_spares_labels_and_asks_for_missing_names(engine_file, pictures, tmp_path):
    result = module.Engine(engine_file("detect"))(pixels(pictures[0]), color="rgb")
    (tmp_path / "mine.txt").write_text("")
    with pytest.raises(module.InvalidError, match="may hold labels"):
        result.save_txt(tmp_path / "mine.txt")
    with pytest.raises(module.InvalidError, match="files="):
        module.save_csv([result], tmp_path / "a.csv")
    module.save_csv([result[0]], tmp_path / "a.csv", files=["x.png"])
    assert [row["file"] for row in rows_of(tmp_path / "a.csv")] == ["x.png"]


@pytest.mark.parametrize(
    ("task", "flags", "advice"),
    [
        ("detect", ["--save-txt"], "give -o FOLDER"),
        ("detect", ["-o", "a.txt"], "give a folder, and --save-txt"),
        ("detect", ["-o", "out", "--save-conf"], "give --save-txt too"),
        ("classify", ["-o", "a.json"], "save CSV or YOLO text"),
        ("segment", ["-o", "out", "--save-csv"], "as PNG files"),
    ],
)
def test_what_cannot_be_saved_is_refused_with_advice(label, task, flags, advice):
    assert advice in label(task, *flags, status=2).stderr


def test_two_pictures_never_share_a_label_file(label, tmp_path):
    paint(tmp_path / "set/images/c.jpg", RED)
    assert "would share the labels" in label("detect", "-o", "out", "--save-txt", status=2).stderr
