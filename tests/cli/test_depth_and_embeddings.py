"""The depth and embed tasks, beside NumPy."""

import cv2
import numpy as np
import pytest
import tiny_models
from PIL import Image
from support import files_in, json_of, lines_of, paint
from tiny_models import floats, node, noise


def brightness(path):
    """A depth of 1 plus the mean of the colours, at half the size."""
    nodes = [node("Conv", ["image", "weights", "bias"], ["depth"], strides=[2, 2])]
    constants = {"weights": np.full((1, 3, 2, 2), 1 / 12, np.float32), "bias": floats([1])}
    return tiny_models.save(path, nodes, {"image": [1, 3, 16, 16]}, {"depth": [1, 1, 8, 8]}, constants)


@pytest.fixture
def scenes(tmp_path):
    (tmp_path / "set/images").mkdir(parents=True)
    for seed in range(3):
        coarse = (255 * noise(4, 4, 3, seed=seed)).astype(np.uint8)
        Image.fromarray(coarse).resize((48, 32)).save(tmp_path / f"set/images/{seed}.png")
    return tmp_path / "set"


def depths_of(assay, engine, scenes):
    lines = lines_of(assay("run", engine, scenes / "images", "--json", "-o", scenes.parent / "out"))
    return [np.load(line["depth"]) for line in lines]


@pytest.mark.parametrize(("word", "mode"), [("bilinear", cv2.INTER_LINEAR), ("bicubic", cv2.INTER_CUBIC)])
def test_a_depth_map_has_the_pictures_size(assay, gate, scenes, tmp_path, word, mode):
    recipe = f'task = "depth"\ninterpolation = "{word}"'
    gate.passes(brightness(tmp_path / "model.onnx"), recipe=recipe, check="results")
    small = cv2.resize(cv2.imread(scenes / "images/0.png"), (16, 16)) / 255
    expected = cv2.resize(1 + small.reshape(8, 2, 8, 2, 3).mean((1, 3, 4)), (48, 32), interpolation=mode)
    for _ in range(2):
        found = depths_of(assay, gate.engine, scenes)[0]
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert files_in(tmp_path / "out")[:3] == ["0_depth.npy", "0_overlay.jpg", "1_depth.npy"]


def test_a_users_depth_map_is_never_replaced(assay, gate, scenes, tmp_path):
    gate.accepts(brightness(tmp_path / "model.onnx"), recipe='task = "depth"')
    label = scenes / "images/0_depth.npy"
    np.save(label, np.ones(3))
    assay("run", gate.engine, scenes / "images", "-o", scenes / "images")
    assay("run", gate.engine, scenes / "images/0.png", "-o", label, status=2)
    assert np.load(label).shape == (3,)


def aligned(found, truth):
    return np.polyval(np.polyfit(found, truth, 1), found)


@pytest.mark.parametrize("kind", ["metric", "relative", "inverse"])
@pytest.mark.parametrize("suffix", [".npy", ".png"])
def test_depth_metrics_are_numpys(assay, gate, scenes, tmp_path, kind, suffix):
    gate.accepts(brightness(tmp_path / "model.onnx"), recipe=f'task = "depth"\ndepth = "{kind}"')
    (scenes / "depth").mkdir()
    (scenes / "data.yaml").write_text("val: images\nnames: [depth]\ndepth_scale: 256")
    scores = []
    for seed, depth in enumerate(depths_of(assay, gate.engine, scenes)):
        levels = 256 * (9 / depth if kind == "inverse" else depth) * (0.6 + noise(32, 48, seed=seed))
        levels[:5] = 0
        levels = levels.astype(np.uint16)
        path = scenes / f"depth/{seed}{suffix}"
        np.save(path, levels / 256) if suffix == ".npy" else Image.fromarray(levels).save(path)
        truth, found = levels[5:].ravel() / 256, depth[5:].ravel().astype(float)
        if kind == "relative":
            found = aligned(found, truth)
        if kind == "inverse":
            found = 1 / np.maximum(aligned(found, 1 / truth), 1 / truth.max())
        scores.append(
            [np.mean(abs(found - truth) / truth), np.mean(np.fmax(found / truth, truth / found) < 1.25)]
        )
    report = json_of(assay("eval", gate.engine, scenes, "--json"))
    assert list(report["metrics"].values()) == pytest.approx(np.mean(scores, 0), abs=1e-6)
    assert report["warnings"] == []


def test_bad_depth_labels_are_named(assay, gate, scenes, tmp_path):
    gate.accepts(brightness(tmp_path / "model.onnx"), recipe='task = "depth"')

    def error():
        return assay("eval", gate.engine, scenes, status=2).stderr

    assert "NAME_depth.npy" in error()
    np.save(scenes / "images/0_depth.npy", np.ones((3, 3)))
    assert "1.png' has no depth map" in error()
    for name in "12":
        paint(scenes / f"images/{name}_depth.png", (9, 9, 9), (48, 32))
    assert "is 3x3, but its picture is 32x48" in error()
    np.save(scenes / "images/0_depth.npy", np.full((32, 48), 1500))
    assert "16 bits" in error()
    for name in "12":
        (scenes / f"images/{name}_depth.png").unlink()
        np.save(scenes / f"images/{name}_depth.npy", np.full((32, 48), 1500))
    assert "one unit" in assay("eval", gate.engine, scenes).stderr


@pytest.mark.parametrize(
    ("model", "task", "words"),
    [(tiny_models.classifier, "depth", "a depth map is"), (brightness, "embed", "an embedding is")],
)
def test_a_wrong_task_is_named(assay, output, tmp_path, model, task, words):
    (tmp_path / "recipe.toml").write_text(f'task = "{task}"')
    flags = ["-o", output, "--recipe", tmp_path / "recipe.toml"]
    assert words in assay("build", model(tmp_path / "model.onnx"), *flags, status=2).stderr


@pytest.fixture
def people(tmp_path):
    colors = np.random.default_rng(0).integers(20, 255, (12, 3))
    names = ["anna", "björn", "007"]
    return {
        paint(tmp_path / f"people/{names[i % 3]}/{i}.png", tuple(color)): color
        for i, color in enumerate(colors)
    }


def test_a_folder_becomes_one_matrix(assay, gate, model, people, tmp_path):
    gate.passes(model, recipe='task = "embed"', check="results")
    for given, written in (("all.npz", "all.npz"), ("out", "out/embeddings.npz")):
        lines = lines_of(assay("run", gate.engine, tmp_path / "people", "--json", "-o", tmp_path / given))
        saved = np.load(tmp_path / written)
        assert saved["files"].tolist() == [line["input"] for line in lines]
        colors = np.array([people[tmp_path / name] for name in saved["files"]])
        np.testing.assert_allclose(
            saved["embeddings"], colors / np.linalg.norm(colors, axis=1)[:, None], 1e-5
        )
        np.testing.assert_allclose(saved["embeddings"], [line["embedding"] for line in lines], 1e-6)
    np.savez(tmp_path / "mine.npz", kept=1)
    assay("run", gate.engine, tmp_path / "people", "-o", tmp_path / "mine.npz", status=2)

    gate.accepts(model, recipe='task = "embed"\nnormalize = false')
    picture, color = next(iter(people.items()))
    assert json_of(assay("run", gate.engine, picture, "--json"))["embedding"] == pytest.approx(
        4 * color / 255, 1e-4
    )


def test_top1_is_by_the_nearest_other_picture(assay, gate, model, people, tmp_path):
    gate.accepts(model, recipe='task = "embed"')
    unit = np.array([color / np.linalg.norm(color) for color in people.values()])
    names = np.array([path.parent.name for path in people])
    expected = np.mean(names[(unit @ unit.T - 9 * np.eye(len(unit))).argmax(1)] == names)
    listed = tmp_path / "people/list.txt"
    listed.write_text("".join(f"{path.parent.name}/{path.name} {path.parent.name}\n" for path in people))
    for given in (tmp_path / "people", listed):
        report = json_of(assay("eval", gate.engine, given, "--json"))
        assert report["metrics"] == {"top1": pytest.approx(expected)}
        assert {one["name"] for one in report["worst_classes"]} == set(names)
