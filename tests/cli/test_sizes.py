"""One engine of several input sizes."""

import json
import zipfile

import numpy as np
import pytest
import tiny_models
from gate import assert_says, checks_of
from PIL import Image
from support import RED, json_of, lines_of, paint, peak_megabytes
from tiny_models import node, noise

OPEN = ["batch", 3, "height", "width"]
LETTERBOX = 'task = "tensor"\n[input]\nfit = "letterbox"'
BOTH = ("--size", "16x32", "--size", 32)


def convolution(path):
    weights = {"first": noise(16, 3, 3, 3) - 0.5, "second": noise(4, 16, 3, 3, seed=1) - 0.5}
    nodes = [
        node("Conv", ["image", "first"], ["hidden"], name="first", pads=[1] * 4),
        node("Relu", ["hidden"], ["active"]),
        node("Conv", ["active", "second"], ["y"], name="second", pads=[1] * 4),
    ]
    return tiny_models.save(path, nodes, {"image": OPEN}, {"y": ["batch", 4, "height", "width"]}, weights)


def skip_connection(path, stride):
    """Takes only multiples of the stride."""
    nodes = [
        node("AveragePool", ["image"], ["small"], kernel_shape=[stride] * 2, strides=[stride] * 2),
        node("Resize", ["small", "", "scales"], ["large"]),
        node("Concat", ["image", "large"], ["y"], axis=1),
    ]
    scales = {"scales": tiny_models.floats([1, 1, stride, stride])}
    return tiny_models.save(path, nodes, {"image": OPEN}, {"y": ["batch", 6, "height", "width"]}, scales)


def pictures(folder, *sizes):
    folder.mkdir()
    for index, size in enumerate(sizes):
        Image.fromarray((255 * noise(*size, 3, seed=index)).astype(np.uint8)).save(folder / f"{index}.png")
    return folder


def edit_manifest(engine, edit):
    with zipfile.ZipFile(engine) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    edit(manifest, members)
    with zipfile.ZipFile(engine, "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.fixture(scope="module")
def build(make_engine):
    return lambda *flags: make_engine(
        convolution, "--backend", "cpu", "--batch", "1,1,3", *flags, recipe=LETTERBOX
    )


@pytest.fixture(scope="module")
def both(build):
    return build(*BOTH)


@pytest.fixture
def outputs(assay, tmp_path):
    def run(engine, *inputs):
        lines = lines_of(assay("run", engine, *inputs, "--json", "-o", tmp_path / "out"))
        return [np.load(line["tensors"])["y"] for line in lines]

    return run


def test_mixed_pictures_answer_as_two_engines_do(build, both, outputs, tmp_path):
    folder = pictures(tmp_path / "in", (30, 60), (50, 50), (10, 90), (60, 20), (40, 70), (40, 44), (9, 18))
    wide, square = outputs(build("--size", "16x32"), folder), outputs(build("--size", 32), folder)
    for index, found in enumerate(outputs(both, folder)):
        np.testing.assert_allclose(found, (square if index % 2 else wide)[index], atol=1e-4)


@pytest.mark.parametrize("sides", [(16, 48), (48, 16)])
def test_of_sizes_that_pad_alike_the_first_is_taken(build, outputs, tmp_path, sides):
    engine = build("--size", sides[0], "--size", sides[1], "--no-verify")
    (found,) = outputs(engine, paint(tmp_path / "a.png", RED, (37, 23)))
    assert found.shape == (1, 4, sides[0], sides[0])


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime", "auto"])
def test_tensors_of_each_size_run_without_a_recipe(assay, make_engine, outputs, tmp_path, backend):
    engine = make_engine(convolution, "--backend", backend, *BOTH)
    for height in (16, 32):
        np.savez(tmp_path / "in.npz", image=noise(2, 3, height, 32))
        assert outputs(engine, tmp_path / "in.npz")[0].shape == (2, 4, height, 32)
    np.savez(tmp_path / "in.npz", image=noise(1, 3, 24, 32))
    assert "[?, 3, 16, 32] or [?, 3, 32, 32]" in assay("run", engine, tmp_path / "in.npz", status=2).stderr


def test_only_several_sizes_need_format_3(assay, build, both, describe):
    engine = describe(both)
    assert engine["format"] == 3
    assert [size["outputs"][0]["shape"][2:] for size in engine["sizes"]] == [[16, 32], [32, 32]]
    assert "16x32, on cpu" in assay("inspect", both).stdout
    one = build("--size", 32, "--size", "32x32")
    assert describe(one)["format"] == 1
    with zipfile.ZipFile(one) as archive:
        assert not {"size", "other_sizes"} & json.loads(archive.read("manifest.json")).keys()


def test_a_fault_at_one_size_stops_the_build(gate, save, tmp_path):
    # The logarithm of 24 less the height: not a number for the larger size alone.
    nodes = [
        node("Mul", ["image", "zero"], ["zeros"]),
        node("Exp", ["zeros"], ["ones"]),
        node("ReduceSum", ["ones", "down"], ["rows"]),
        node("Sub", ["limit", "rows"], ["room"]),
        node("Log", ["room"], ["offset"]),
        node("Add", ["image", "offset"], ["y"]),
    ]
    constants = {"zero": tiny_models.floats(0), "limit": tiny_models.floats(24), "down": np.array([2])}
    model = save(nodes, {"image": OPEN}, {"y": OPEN}, constants)
    gate.build(model, "--size", "16x32", "--size", "8x32")
    checks = gate.build(model, *BOTH, "--report", tmp_path / "a.html", status=1)
    assert any(one["status"] == "fail" and one["message"].startswith("at 32x32: ") for one in checks.values())
    page = (tmp_path / "a.html").read_text()
    assert page.index("At 32x32") < page.index("At 16x32")
    assert page.count("<body>") == 1


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_each_size_is_lowered_and_gated(assay, gate, model, tmp_path, precision):
    folder = pictures(tmp_path / "in", *[(40, 50)] * 24)
    flags = ("--precision", precision, *(["--max-drop", "5%"] if precision == "int8" else []))
    checks = gate.build(convolution(model), *BOTH, *flags, recipe=LETTERBOX, samples=folder)
    assert_says(checks["precision"], "pass")
    with zipfile.ZipFile(gate.engine) as archive:
        first = json.loads(archive.read("manifest.json"))
    for size in (first, *first["other_sizes"]):
        assert size["precision"] == precision
        assert size["examples"]
        assert size["half_nodes"] or size["quantization"]["layers"]
    assert_says(checks_of(json_of(assay("verify", gate.engine, "--json")))["replay"], "pass")


def test_every_size_is_replayed_and_verified_again(assay, both, output):
    def spoil_the_second_size(manifest, members):
        for size in (manifest, *manifest["other_sizes"]):
            size["verdict"]["target"] = "another processor"
        name = f"examples/{len(manifest['examples'])}/output0"
        members[name] = (np.frombuffer(members[name], np.float32) + 1).tobytes()

    output.write_bytes(both.read_bytes())
    edit_manifest(output, spoil_the_second_size)
    assert "other answers at 32x32" in assay("bench", output, "--runs", 1, status=1).stderr
    checks = checks_of(json_of(assay("verify", output, "--json", status=1)))
    assert_says(checks["replay"], "fail", "at 32x32: ", "at 16x32 (pass): ")


@pytest.mark.parametrize("damage", [{"size": {"height": 0, "width": 1}}, {"inputs": []}, {"recipe": ""}])
def test_sizes_that_do_not_go_together_are_refused(assay, both, output, damage):
    output.write_bytes(both.read_bytes())
    edit_manifest(output, lambda manifest, _: manifest["other_sizes"][0].update(damage))
    assert "damaged" in assay("bench", output, "--runs", 1, status=2).stderr


def test_arrays_are_the_samples_of_the_size_that_they_fit(assay, gate, model, tmp_path):
    checks = gate.build(convolution(model), *BOTH, samples={"image": noise(3, 3, 32, 32)})
    wide, square = checks["parity"]["message"].splitlines()
    assert "generated" in wide
    assert "3 samples" in square
    flags = ("--precision", "int8", "--samples", tmp_path / "samples.npz", "-o", gate.engine)
    assert "folder of pictures" in assay("build", model, *BOTH, *flags, status=2).stderr


def test_recorded_answers_of_a_folder_are_held_only_against_their_size(gate, both, model, outputs, tmp_path):
    folder = pictures(tmp_path / "in", (16, 32), (16, 32))
    np.savez(folder / "samples.npz", y=np.concatenate(outputs(both, folder)))
    checks = gate.build(convolution(model), *BOTH[2:], *BOTH[:2], recipe=LETTERBOX, samples=folder)
    assert_says(checks["source_parity"], "skipped", "at 16x32 (pass): ")


def test_other_sizes_or_another_order_are_built_again(assay, model, output):
    def is_up_to_date(*sizes):
        flags = ("-o", output, "--backend", "cpu", "--no-verify", "--json")
        return json_of(assay("build", convolution(model), *flags, *sizes))["up_to_date"]

    runs = [BOTH, BOTH, BOTH[:2], BOTH, BOTH[2:] + BOTH[:2]]
    assert [is_up_to_date(*sizes) for sizes in runs] == [False, True, False, False, False]


def test_bench_times_the_size_that_is_named(assay, both):
    report = json_of(assay("bench", both, "--size", 32, "--runs", 1, "--layers", "--compare", "--json"))
    assert report["layers"][-1]["shape"][2:] == [32, 32]
    assert report["difference"] < 1e-4
    assert "give 16x32 or 32x32" in assay("bench", both, "--size", 8, status=2).stderr


@pytest.mark.parametrize(
    ("make", "asked", "advice"),
    [
        (lambda path: skip_connection(path, 32), "360x640", "--size 352x640, the nearest size"),
        (lambda path: skip_connection(path, 32), "500", "--size 512x512, the nearest size"),
        (lambda path: skip_connection(path, 14), "100", "98x98"),
        (tiny_models.frozen_size, "20", "--size 8x8"),
        (tiny_models.classifier, "20", "--size 16x16"),
    ],
)
def test_a_size_that_cannot_be_taken_gets_the_nearest_as_advice(assay, model, output, make, asked, advice):
    assert advice in assay("build", make(model), "-o", output, "--size", asked, status=2).stderr


def test_a_file_of_one_size_cannot_be_saved_for_several(assay, model, output, tmp_path):
    flags = ("--precision", "int8", "--samples", tmp_path, "--save-onnx", tmp_path / "q.onnx")
    assert "one input size" in assay("build", model, "-o", output, *BOTH, *flags, status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("batch", [1, "batch"])
def test_two_sizes_take_little_more_memory_than_the_larger(program, make_engine, save, tmp_path, batch):
    weights = {f"w{i}": (noise(512, 512, 3, 3, seed=i) - 0.5) / 20 for i in range(8)}
    nodes = [node("Conv", ["image", "stem"], ["x0"], strides=[8, 8])]
    nodes += [node("Conv", [f"x{i}", f"w{i}"], [f"x{i + 1}"], pads=[1] * 4) for i in range(8)]
    shapes = {"image": [batch, *OPEN[1:]]}, {"x8": [batch, 512, "rows", "columns"]}
    model = save(nodes, *shapes, weights | {"stem": noise(512, 3, 8, 8)})
    folder = pictures(tmp_path / "in", (20, 80), (50, 50))

    def build(*sizes):
        return make_engine(model, "--backend", "cpu", "--no-verify", *sizes, recipe=LETTERBOX)

    def peak(engine):
        return peak_megabytes(program, "run", engine, folder, "--threads", "2")

    # Two builds may tune a layer to different algorithms, whose packed weights differ in size.
    def take_the_same_tuning(_, members):
        with zipfile.ZipFile(both) as archive:
            members.update({name: archive.read(name) for name in members if name.startswith("caches/")})

    both, larger = build("--size", "16x64", "--size", 64), build("--size", 64)
    edit_manifest(larger, take_the_same_tuning)
    assert peak(both) <= 1.2 * peak(larger)
