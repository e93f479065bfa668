import os
import zipfile

import numpy as np
import onnx
import pytest
import tiny_models
from support import BLUE, GREEN, RED, json_of, paint


def test_prints_the_verdict_and_the_back_end(assay, describe, model, output):
    result = assay("build", model, "-o", output)
    engine = describe(output)
    rows = [line.split()[:2] for line in result.stdout.splitlines()]
    assert ["pass", "parity"] in rows
    assert f"back end {engine['backend']}: {engine['backend_reason']}" in result.stdout
    assert f"wrote {output}" in result.stdout
    assert result.stderr, "long steps show progress"
    with zipfile.ZipFile(output) as archive:
        assert archive.testzip() is None


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
def test_json_has_the_verdict_of_the_named_back_end(assay, model, output, backend):
    report = json_of(
        assay(
            "build",
            model,
            "-o",
            output,
            "--backend",
            backend,
            "--precision",
            "fp32",
            "--threads",
            1,
            "--json",
        )
    )
    assert (report["passed"], report["backend"]) == (True, backend)
    assert (report["engine"], report["up_to_date"]) == (str(output), False)
    assert "pass" in {check["status"] for check in report["checks"]}
    for check in report["checks"]:
        assert check["status"] in {"pass", "warn", "skipped"}
        assert check["name"]
        assert check["message"]


def test_auto_names_the_operator_that_needs_onnxruntime(assay, tmp_path, output):
    model = tiny_models.determinant(tmp_path / "model.onnx")
    report = json_of(assay("build", model, "-o", output, "--json"))
    assert report["backend"] == "onnxruntime"
    assert "Det" in report["backend_reason"]


def test_a_failed_check_exits_1_and_keeps_the_old_engine(assay, tmp_path, output):
    model = tiny_models.not_a_number(tmp_path / "model.onnx")
    output.write_text("old")
    text = assay("build", model, "-o", output, status=1).stdout
    report = json_of(assay("build", model, "-o", output, "--json", status=1))
    failed = [check for check in report["checks"] if check["status"] == "fail"]
    assert (report["passed"], report["engine"]) == (False, None)
    assert f"no engine written: {len(failed)} of {len(report['checks'])} check" in text
    assert ["FAIL", failed[0]["name"]] in [line.split()[:2] for line in text.splitlines()]
    assert output.read_text() == "old"


def test_no_verify_skips_parity_and_loading_warns(assay, model, output):
    report = json_of(assay("build", model, "-o", output, "--no-verify", "--json"))
    assert {check["name"]: check["status"] for check in report["checks"]}["parity"] == "skipped"
    warning = assay("bench", output, "--runs", 1).stderr
    assert "warning:" in warning
    assert "unverified" in warning


def test_a_build_is_repeated_only_when_its_content_changes(assay, model, output):
    def is_up_to_date(*flags):
        return json_of(assay("build", model, "-o", output, "--json", *flags))["up_to_date"]

    assert not is_up_to_date()
    written = output.stat().st_mtime_ns
    model.touch()
    assert is_up_to_date()
    assert "up to date" in assay("build", model, "-o", output).stdout
    assert output.stat().st_mtime_ns == written

    assert not is_up_to_date("--force")
    tiny_models.classifier(model, gain=5)
    assert not is_up_to_date()
    assert not is_up_to_date("--batch", 2)


@pytest.mark.parametrize("changed", ["weights.bin", "recipe.toml", "samples.npz"])
def test_new_content_of_the_same_name_size_and_time_is_built(assay, model, output, tmp_path, changed):
    def is_up_to_date():
        flags = ["--backend", "cpu", "--recipe", "recipe.toml", "--samples", "samples.npz", "--json"]
        return json_of(assay("build", model, "-o", output, *flags, cwd=tmp_path))["up_to_date"]

    writers = {
        "weights.bin": lambda path, version: path.write_bytes(tiny_models.noise(12, seed=version).tobytes()),
        "recipe.toml": lambda path, version: path.write_text(f'task = "classify"\ninput.std = {version}'),
        "samples.npz": lambda path, version: np.savez(
            path, image=tiny_models.noise(2, 3, 16, 16, seed=version)
        ),
    }
    tiny_models.move_weights_out(model, "weights.bin")
    for name, write in writers.items():
        write(tmp_path / name, 1)
    assert [is_up_to_date(), is_up_to_date()] == [False, True]

    path = tmp_path / changed
    before = path.stat()
    writers[changed](path, 2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert not is_up_to_date()


@pytest.mark.parametrize("size", ["4G", "512M", "1048576"])
def test_the_cpu_ignores_the_workspace(gate, model, size):
    assert gate.accepts(model, "--workspace", size) == gate.accepts(model)


@pytest.mark.parametrize(
    ("flags", "profile"),
    [
        ([], [1, 1, 1]),
        (["--batch", "4"], [4, 4, 4]),
        (["--batch", "1,4,8"], [1, 4, 8]),
        (["--batch", "1,4,8", "--no-dynamic"], [4, 4, 4]),
    ],
)
def test_batch_sets_the_profile(make_engine, describe, model, flags, profile):
    assert describe(make_engine(model, *flags))["batch"] == dict(
        zip(["min", "opt", "max"], profile, strict=True)
    )


@pytest.mark.parametrize(("size", "sides"), [("24", [24, 24]), ("16x40", [16, 40])])
def test_size_is_height_then_width(make_engine, describe, tmp_path, size, sides):
    model = tiny_models.classifier(tmp_path / "model.onnx", shape=[1, 3, "height", "width"])
    assert describe(make_engine(model, "--size", size))["inputs"][0]["shape"] == [1, 3, *sides]


def test_shape_fixes_each_input_by_name(assay, describe, tmp_path, output):
    model = tiny_models.arithmetic(tmp_path / "model.onnx", length="length")
    assay("build", "--shape", "left=1x7", "--shape", "right=1x7", model, "-o", output)
    assert [tensor["shape"][1] for tensor in describe(output)["outputs"]] == [7, 7]


def test_fp16_is_short_for_the_precision(assay, describe, model, output):
    def is_up_to_date(*flags):
        return json_of(assay("build", model, "-o", output, "--json", *flags))["up_to_date"]

    assert not is_up_to_date("--fp16")
    assert describe(output)["precision"] == "fp16"
    assert is_up_to_date("--precision", "fp16")
    assert not is_up_to_date()


def test_samples_may_be_pictures_or_arrays(assay, model, output, tmp_path):
    for index, color in enumerate([RED, GREEN, BLUE]):
        paint(tmp_path / f"pictures/{index}.png", color)
    np.savez(tmp_path / "arrays.npz", image=np.random.default_rng(0).random((5, 3, 16, 16), np.float32))

    for samples, count in [("pictures", "3 "), ("arrays.npz", "5 ")]:
        flags = ["--recipe", "imagenet", "--samples", tmp_path / samples, "--json"]
        checks = {
            check["name"]: check for check in json_of(assay("build", model, "-o", output, *flags))["checks"]
        }
        assert checks["parity"]["status"] == "pass"
        assert count in checks["parity"]["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recipes_and_labels_load_as_windows_saves_them(make_engine, describe, model, tmp_path, encoding):
    recipe, labels = tmp_path / "recipe.toml", tmp_path / "labels.txt"
    recipe.write_bytes('task = "classify"\r\nlabels = ["a", "b", "c"]\r\n\r\n'.encode(encoding))
    labels.write_bytes("rot\r\ngrün\r\nblau\r\n\r\n\r\n".encode(encoding))
    engine = describe(make_engine(model, "--recipe", recipe, "--labels", labels))
    assert (engine["task"], engine["labels"]) == ("classify", ["rot", "grün", "blau"])


@pytest.mark.parametrize(
    ("shape", "wrong", "right"), [([1, 3, "h", "w"], "nhwc", "nchw"), ([1, "h", "w", 3], "nchw", "nhwc")]
)
def test_a_wrong_layout_is_named_though_the_size_is_open(assay, save, tmp_path, shape, wrong, right):
    path = save([tiny_models.node("Relu", ["x"], ["y"])], {"x": shape}, {"y": shape})
    (tmp_path / "r.toml").write_text(f'task = "segment"\n[input]\nlayout = "{wrong}"')
    refusal = assay("verify", path, "--recipe", tmp_path / "r.toml", "--size", 64, status=2)
    assert f'set layout = "{right}"' in refusal.stderr


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
def test_builds_a_model_with_the_onnx_package_s_default_versions(assay, tmp_path, output, backend):
    graph = onnx.load(tiny_models.classifier(tmp_path / "old.onnx")).graph
    model = onnx.helper.make_model(graph)
    assert model.ir_version >= 14
    onnx.save(model, tmp_path / "new.onnx")
    report = json_of(assay("build", tmp_path / "new.onnx", "-o", output, "--backend", backend, "--json"))
    assert (report["passed"], report["backend"]) == (True, backend)


def test_onnx_runtime_keeps_no_usage_data(assay, model, output, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    assay("build", model, "-o", output, "--backend", "onnxruntime", env={"HOME": str(home)})
    assert [path for path in home.rglob("*") if "Microsoft" in path.parts] == []
