"""`import assay`, with NumPy alone."""

import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import assay as module
import numpy as np
import pytest
import tiny_models
from PIL import Image
from support import BLUE, DEMO, RED, lines_of, paint

ROOT = Path(__file__).resolve().parents[2]


def load(folder, make, **options):
    module.build(make(folder / "model.onnx"), folder / "model.assay", backend="cpu", **options)
    return module.Engine(folder / "model.assay")


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    options = {"recipe": {"task": "classify"}, "labels": tiny_models.COLORS, "batch": (1, 2, 4)}
    return load(tmp_path_factory.mktemp("classifier"), tiny_models.classifier, **options)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.assay"
    module.build(DEMO / "shapes.onnx", path, recipe=DEMO / "recipe.toml", backend="cpu")
    return path


def python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False, timeout=300
    )


def test_red_is_red_by_every_way_in(classifier, tmp_path):
    path = paint(tmp_path / "red.png", RED)
    image = Image.open(path)
    rgb = np.array(image)
    for source in (
        path,
        str(path),
        path.read_bytes(),
        image,
        image.convert("P"),
        image.convert("RGBA"),
        image.convert("CMYK"),
    ):
        assert classifier(source).classes[0].label == "red"
    for array in (
        rgb,
        rgb[::-1],
        rgb[3:20, 5:30],
        rgb[::2, ::2],
        np.asfortranarray(rgb),
        rgb.transpose(2, 0, 1),
    ):
        assert classifier(array, color="rgb").classes[0].label == "red"
    assert classifier(rgb[..., ::-1], color="bgr").classes[0].label == "red"
    assert classifier(rgb, color="bgr").classes[0].label == "blue"


def test_a_list_longer_than_the_batch_keeps_its_order(classifier):
    pictures = [Image.new("RGB", (9, 9), color) for color in [RED, BLUE, BLUE] * 3]
    assert [result.classes[0].label for result in classifier(pictures, top=1)] == ["red", "blue", "blue"] * 3
    assert len(classifier(np.stack(pictures), color="rgb")) == 9
    assert classifier([]) == []


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.zeros((8, 8, 3), np.uint8), "state the array's colour order"),
        (np.zeros((8, 8, 3), np.float32), "must be uint8"),
        (np.zeros((8, 8, 5), np.uint8), "1, 3 or 4 channels"),
        (None, "cv2.imread"),
        (b"\xff\xd8\xff cut", "JPEG"),
        ("absent.jpg", "does not exist"),
    ],
)
def test_a_bad_picture_is_refused(classifier, picture, cause):
    with pytest.raises(module.InvalidError, match=cause):
        classifier(picture)


def test_a_mask_is_the_programs_and_upright(assay, demo, tmp_path):
    path = DEMO / "pictures/shapes1.jpg"
    (line,) = lines_of(assay("run", demo, path, "-o", tmp_path, "--json"))
    engine = module.Engine(demo)
    mask = engine(path).mask
    np.testing.assert_array_equal(mask, np.array(Image.open(line["mask"])))

    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.open(path).rotate(90, expand=True).save(file, "PNG", exif=exif)
    np.testing.assert_array_equal(engine(Image.open(file)).mask, mask)
    assert module.draw(path, engine(path)).shape == (*mask.shape, 3)


def test_named_arrays_may_have_any_strides_and_byte_order(tmp_path):
    engine = load(tmp_path, tiny_models.arithmetic, batch=(1, 2, 4))
    width = engine.info.inputs[0].shape[1]
    a, b = np.random.default_rng(0).random((2, 6, width), np.float32)
    expected = engine(left=a, right=b)["difference"]
    np.testing.assert_allclose(expected, a - b, atol=1e-6)
    for odd in (
        np.asfortranarray(a),
        a[::-1].copy()[::-1],
        a.astype(">f4"),
        a.astype(np.float64),
        a.tolist(),
    ):
        np.testing.assert_array_equal(engine({"right": b, "left": odd})["difference"], expected)
    with pytest.raises(module.InvalidError, match="by name, never by position"):
        engine(a, b)
    with pytest.raises(module.InvalidError, match="'right'"):
        engine(left=a)
    with pytest.raises(module.InvalidError, match="real numbers"):
        engine(left=a, right=b.astype(complex))


def test_a_failed_build_raises_and_a_failed_verify_is_false(tmp_path):
    model = tiny_models.not_a_number(tmp_path / "wrong.onnx")
    with pytest.raises(module.CheckError, match="no engine written") as caught:
        module.build(model, tmp_path / "wrong.assay")
    assert "fail" in [check.status for check in caught.value.verdict.checks]
    assert not (tmp_path / "wrong.assay").exists()
    assert not module.verify(model)
    with pytest.raises(TypeError, match="no option 'recipy'"):
        module.verify(model, recipy="yolo")


def test_labels_may_be_a_dictionary_but_no_set(tmp_path):
    options = {"recipe": {"task": "classify"}}
    labels = dict(reversed(list(enumerate(tiny_models.COLORS))))
    assert load(tmp_path, tiny_models.classifier, labels=labels, **options).info.labels == tiny_models.COLORS
    for wrong, cause in [({"a", "b", "c"}, "no order"), ({"a": 0, "b": 1, "c": 2}, "indices as keys")]:
        with pytest.raises(module.InvalidError, match=cause):
            load(tmp_path, tiny_models.classifier, labels=wrong, **options)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda engine: module.build(object(), "a.assay"), "assay.export writes one"),
        (lambda engine: module.build("a.onnx"), "is not named"),
        (lambda engine: module.build("a.onnx", "a.assay", max_drop="1%"), "give float"),
        (module.verify, "must be a file's path"),
        (lambda engine: engine("a.jpg", top="all"), "None for all"),
        (lambda engine: engine("a.jpg", confidence="0.5"), "not text"),
        (lambda engine: engine({0: np.ones(3)}), "never by position"),
        (lambda engine: module.draw("a.jpg", []), "its Result"),
    ],
)
def test_a_wrong_argument_is_explained(classifier, call, cause):
    with pytest.raises((TypeError, module.InvalidError), match=cause):
        call(classifier)


def test_raw_pixels_for_a_float_input_are_warned_of(classifier):
    (given,) = classifier.info.inputs
    with pytest.warns(UserWarning, match="unscaled"):
        classifier({given.name: np.ones([1, *given.shape[1:]], np.uint8)})


def test_an_unverified_engine_warns(tmp_path):
    with pytest.warns(UserWarning, match="unverified"):
        load(tmp_path, tiny_models.arithmetic, verify=False)


def test_threads_share_an_engine(classifier):
    pictures = [Image.new("RGB", (9, 9), (level, 0, 255 - level)) for level in range(256)]
    score = lambda picture: classifier(picture).classes[0].score  # noqa: E731
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, pictures)) == list(map(score, pictures))


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_an_engine_survives_pickling_and_forking(demo):
    engines = [module.Engine(demo, threads=2)]
    path = DEMO / "pictures/shapes1.jpg"
    mask = engines[0](path).mask
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(engines[0]))(path).mask, mask)

    def run_and_drop():
        np.testing.assert_array_equal(engines.pop()(path).mask, mask)

    child = multiprocessing.get_context("fork").Process(target=run_and_drop, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_signal_handler_may_call_the_engine_that_it_interrupted(tmp_path):
    module.build(
        DEMO / "shapes.onnx", tmp_path / "a.assay", recipe=DEMO / "recipe.toml", backend="onnxruntime"
    )
    script = """
import assay, numpy, signal, sys
engine = assay.Engine(sys.argv[1])
rows = numpy.zeros((50, 3, 192, 256), "float32")
signal.signal(signal.SIGALRM, lambda *_: print(len(engine({"input": rows[:1]}))))
signal.setitimer(signal.ITIMER_REAL, 0.02)
engine({"input": rows})
"""
    command = [sys.executable, "-c", script, tmp_path / "a.assay"]
    paths = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run(command, env=paths, capture_output=True, timeout=120, check=True).stdout == b"1\n"


@pytest.mark.usefixtures("ctrl_c")
@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
@pytest.mark.slow
def test_ctrl_c_stops_a_long_run_while_other_threads_go_on(tmp_path, backend):
    """The signal comes from a Python thread, so it comes only if the GIL is free."""
    options = {"recipe": DEMO / "recipe.toml", "backend": backend, "size": 256}
    module.build(DEMO / "shapes.onnx", tmp_path / "a.assay", **options)
    engine = module.Engine(tmp_path / "a.assay")
    name = engine.info.inputs[0].name
    rows = np.zeros((1000, 3, 256, 256), np.float32)
    finished = []
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        finished.extend(map(engine, [{name: rows}]))  # No bytecode runs between the call and the list.
    assert not finished
    assert len(engine({name: rows[:1]})) == 1


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_stops_a_build_and_leaves_no_engine(tmp_path):
    def interrupt(step):
        if step.startswith("checking parity"):
            signal.raise_signal(signal.SIGINT)
            time.sleep(10)

    with pytest.raises(KeyboardInterrupt):
        module.build(DEMO / "shapes.onnx", tmp_path / "a.assay", size=64, progress=interrupt)
    assert list(tmp_path.iterdir()) == []


USE = "import assay, sys; print(assay.verify(sys.argv[1], size=64).passed)"


def test_it_needs_only_numpy():
    others = "print([name for name in ('torch', 'PIL', 'onnx', 'cv2') if name in sys.modules])"
    assert python(f"{USE}; {others}", DEMO / "shapes.onnx").stdout == "True\n[]\n"


def test_it_works_after_the_systems_older_libstdcxx():
    system = next(Path("/usr").glob("lib*/**/libstdc++.so.6"), None)
    if system is None:
        pytest.skip("the system has no libstdc++")
    result = python(
        f"import ctypes; ctypes.CDLL('{system}', ctypes.RTLD_GLOBAL); import cv2, onnx; {USE}",
        DEMO / "shapes.onnx",
    )
    assert result.stdout == "True\n", result.stderr


def test_the_stub_is_current(tmp_path):
    command = [sys.executable, "-m", "nanobind.stubgen", "-m", "assay._core", "-o", tmp_path / "new.pyi"]
    subprocess.run(command, check=True, capture_output=True)
    message = "write it again with: cmake --build build --target assay_stub"
    assert (tmp_path / "new.pyi").read_text() == (ROOT / "python/assay/_core.pyi").read_text(), message


def test_export_without_pytorch_gives_the_command_that_installs_it(assay, tmp_path):
    flags = ["-o", tmp_path / "a.onnx", "--python"]
    assert (
        f"{sys.executable} -m pip install torch"
        in assay("export", "timm:resnet18", *flags, sys.executable, status=2).stderr
    )
    assert "cannot start 'absent'" in assay("export", "timm:resnet18", *flags, "absent", status=2).stderr
    with pytest.raises(module.UnavailableError, match="pip install torch"):
        module.export(object(), None, tmp_path / "a.onnx")
