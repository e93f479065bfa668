"""Bad input exits 2, names its cause, and leaves every file as it was."""

import io
import shutil
import sys
import zipfile

import numpy as np
import pytest
import tiny_models
from support import RED, paint


def checkpoint():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("weights/data.pkl", b"\x80\x02}.")
    return buffer.getvalue()


FOREIGN_FILES = {
    "empty file": b"",
    "checkpoint": checkpoint(),
    "TensorRT plan": b"ftrt" + bytes(64),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
}


@pytest.fixture
def refused(assay, tmp_path):
    """Runs a command in the test's folder, where `out.assay` and `out.npz` exist. Returns its error."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def run(*arguments):
        for name in ("out.assay", "out.npz"):
            (tmp_path / name).write_text("old")
        before = contents()
        result = assay(*arguments, status=2, cwd=tmp_path)
        assert result.stdout == ""
        assert contents() == before
        return result.stderr[result.stderr.index("error: ") :]

    return run


COMMANDS = [["build", "-o", "out.assay"], ["inspect"], ["bench"], ["run", "-o", "out.npz", "--"]]


def command_for(command, file):
    return [*command, file, "in.npz"] if command[0] == "run" else [*command, file]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
class TestEveryCommand:
    def test_missing_file(self, refused, command):
        assert "'absent' does not exist" in refused(*command_for(command, "absent"))

    def test_folder_for_a_file(self, refused, command, tmp_path):
        (tmp_path / "given").mkdir()
        assert "'given' is a folder" in refused(*command_for(command, "given"))

    @pytest.mark.parametrize("kind", FOREIGN_FILES)
    def test_foreign_file(self, refused, command, tmp_path, kind):
        (tmp_path / "given").write_bytes(FOREIGN_FILES[kind])
        if (command[0], kind) == ("build", "checkpoint"):
            assert "pip install torch" in refused(*command, "given", "--python", sys.executable)
        else:
            assert kind in refused(*command_for(command, "given"))


@pytest.mark.parametrize("command", COMMANDS[:2], ids=lambda command: command[0])
def test_cut_model(refused, model, command):
    model.write_bytes(model.read_bytes()[:150])
    assert "model.onnx" in refused(*command, model)


@pytest.mark.parametrize("command", COMMANDS[1:], ids=lambda command: command[0])
@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_damaged_engine(refused, classifier, tmp_path, command, damage):
    content = bytearray(classifier.read_bytes())
    if damage == "cut":
        del content[len(content) // 2 :]
    else:
        content[content.index(np.float32(4).tobytes() + bytes(12)) + 2] ^= 1  # One of the weights.
    (tmp_path / "given.assay").write_bytes(content)
    message = refused(*command_for(command, "given.assay"))
    assert "given.assay" in message
    assert "damaged" in message


def test_a_model_is_not_an_engine(refused, model, classifier):
    assert "assay build" in refused("bench", model)
    assert "an Assay engine" in refused("build", classifier, "-o", "out.assay")


def test_the_engine_may_not_replace_its_model(refused, model):
    assert "model.onnx" in refused("build", model, "-o", "model.onnx")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--backend", "cpuu"], "'cpuu'"),
        (["--backend", "hailo"], "hailo"),
        (["--precision", "fp23"], "fp23"),
        (["--recipe", "imagnet"], "did you mean 'imagenet'"),
        (["--recipe", "yolo"], "3 axes"),
        (["--recipe", "imagenet", "--labels", "absent.txt"], "'absent.txt' does not exist"),
        (["--samples", "absent"], "'absent' does not exist"),
        (["--allow", "parrity"], "did you mean 'parity'"),
        (["--allow", "parrity:logits"], "did you mean 'parity'"),
        (["--require", "parity,bach"], "did you mean 'batch'"),
        (["--workspace", "plenty"], "plenty"),
        (["--report", "model.onnx"], ".html"),
        (["--size", "32"], "'image'"),
        (["--shape", "imag=1x3x16x16"], "'imag'"),
        (["--shape", "image=1x3x16"], "'image'"),
    ],
)
def test_flags_that_do_not_fit(refused, model, flags, cause):
    assert cause in refused("build", model, "-o", "out.assay", *flags)


def test_misspelt_recipe_key(refused, model, tmp_path):
    (tmp_path / "recipe.toml").write_text('task = "classify"\n[input]\ncolour = "rgb"\n')
    message = refused("build", model, "-o", "out.assay", "--recipe", "recipe.toml")
    assert "recipe.toml:3" in message
    assert "did you mean 'color'" in message


@pytest.mark.parametrize("victim", ["weights.bin", "recipe.toml", "a.png"])
def test_the_engine_replaces_no_other_kind_of_file(refused, model, tmp_path, victim):
    tiny_models.move_weights_out(model, "weights.bin")
    (tmp_path / "recipe.toml").write_text('task = "classify"')
    paint(tmp_path / "a.png", RED)
    assert victim in refused("build", model, "--recipe", "recipe.toml", "-o", victim)


def test_the_engine_does_not_replace_weights_that_are_named_like_one(refused, model):
    tiny_models.move_weights_out(model, "weights.assay")
    assert "weights.assay" in refused("build", model, "-o", "weights.assay")


@pytest.mark.parametrize("damage", ["missing", "cut", "outside"])
def test_external_weights_are_whole_and_beside_the_model(refused, tmp_path, damage):
    (tmp_path / "export").mkdir()
    model = tiny_models.classifier(tmp_path / "export/model.onnx")
    weights = tiny_models.move_weights_out(model, "my_weights.bin")
    if damage == "cut":
        weights.write_bytes(weights.read_bytes()[:20])
    else:
        weights.rename(tmp_path / "weights.bin")
    if damage == "outside":
        model.write_bytes(model.read_bytes().replace(b"my_weights.bin", b"../weights.bin"))
    assert "weights.bin" in refused("build", model, "-o", "out.assay")


def test_an_open_size_must_be_given(refused, tmp_path):
    model = tiny_models.classifier(tmp_path / "model.onnx", shape=[1, 3, "height", "width"])
    assert "--size" in refused("build", model, "-o", "out.assay")


def test_a_size_that_the_graph_cannot_honour_names_the_node(refused, tmp_path):
    model = tiny_models.frozen_size(tmp_path / "model.onnx")
    assert "frozen" in refused("build", model, "-o", "out.assay", "--size", 16)


def test_a_named_back_end_is_never_swapped(refused, tmp_path):
    model = tiny_models.determinant(tmp_path / "model.onnx")
    assert "Det" in refused("build", model, "-o", "out.assay", "--backend", "cpu")


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"left": (2, 4)}, "'right'"),
        ({"left": (2, 4), "rihgt": (2, 4)}, "'rihgt'"),
        ({"left": (2, 4), "right": (2, 5)}, "[2, 5]"),
        ({"left": (2, 4), "right": (3, 4)}, "'right'"),
    ],
)
def test_wrong_array_name_or_shape(refused, arithmetic, tmp_path, shapes, cause):
    np.savez(tmp_path / "in.npz", **{name: np.zeros(shape, np.float32) for name, shape in shapes.items()})
    assert cause in refused("run", arithmetic, "in.npz", "-o", "out.npz")


def test_tensors_in_the_wrong_files(refused, arithmetic, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros(4))
    np.savez(tmp_path / "in.npz", left=np.zeros((1, 4), np.float32), right=np.zeros((1, 4), np.float32))
    assert "numpy.savez" in refused("run", arithmetic, "in.npy")
    assert "only input" in refused("run", arithmetic, "in.npz", "in.npz")
    assert "an .npz file" in refused("run", arithmetic, "in.npz", "-o", "out.png")
    assert "overwrite an input" in refused("run", arithmetic, "in.npz", "-o", "./in.npz")


@pytest.mark.parametrize("given", ["pictures", "pictures/a.png"])
def test_an_engine_without_a_recipe_says_so(refused, arithmetic, tmp_path, given):
    paint(tmp_path / "pictures/a.png", RED)
    message = refused("run", arithmetic, given)
    assert "no recipe" in message
    assert "--recipe" in message


def test_no_picture_to_run(refused, classifier, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/notes.txt").write_text("text")
    assert "holds no pictures" in refused("run", classifier, "folder", "-o", "results")
    assert "'absent.jpg' does not exist" in refused("run", classifier, "absent.jpg", "-o", "results")
    assert "a text file" in refused("run", classifier, "folder/notes.txt", "-o", "results")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.png -o a.png", "overwrite an input"),
        ("a.png -o link.png", "overwrite an input"),
        ("a.png -o engine.assay", "overwrite an input"),
        ("b_mask.png -o b.jpg", "overwrite an input"),
        ("a.png -o out.assay", "not a folder"),
        ("a.png -o out.assay/below", "not a folder"),
        ("a.png -o a.webp", "a .png or a .jpg"),
        ("a.png b_mask.png -o both.png", "2 inputs"),
    ],
)
def test_outputs_that_cannot_be_written(refused, segmenter, tmp_path, words, cause):
    shutil.copy(segmenter, tmp_path / "engine.assay")
    paint(tmp_path / "b_mask.png", RED)
    (tmp_path / "link.png").symlink_to(paint(tmp_path / "a.png", RED))
    assert cause in refused("run", "engine.assay", *words.split())
