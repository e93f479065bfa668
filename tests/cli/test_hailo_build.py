"""All that `--backend hailo` does before the compiler, and with a stand-in for it."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import tiny_npu_models as tiny
from gate import assert_says, checks_of
from support import files_in, json_of, paint
from tiny_models import node, noise

pytestmark = pytest.mark.slow

HAILO = ("--backend", "hailo", "--hw-arch", "hailo10h")


@pytest.fixture
def build(assay, tmp_path, hailo_stand_ins):
    """On a workstation: with the compiler's stand-in, and no chip."""

    def run(
        *flags,
        frames=3,
        samples=None,
        recipe=None,
        compiler="",
        chip="hailo10h",
        env=None,
        status=0,
        **policy,
    ):
        np.savez(tmp_path / "samples.npz", **(samples or tiny.samples(frames)))
        (tmp_path / "recipe.toml").write_text(recipe or tiny.recipe(frames))
        tiny.policy(tmp_path / "policy.onnx", frames, **policy)
        flags = (
            *HAILO[:3],
            chip,
            "--samples",
            "samples.npz",
            "--recipe",
            "recipe.toml",
            "-o",
            "a.assay",
            *flags,
        )
        env = env or hailo_stand_ins(compiler, chip="none")
        result = assay("build", "policy.onnx", *flags, "--json", cwd=tmp_path, env=env, status=status)
        assert (tmp_path / "a.assay").exists() == (status == 0 and "--prepare-only" not in flags)
        return result.stderr if status == 2 else checks_of(json_of(result))

    return run


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def test_the_engine_holds_the_hef_and_the_names(build, tmp_path, describe):
    checks = build(frames=9)
    assert_says(checks["compiler"], "warn", "connected after parsing and after optimising", "48 samples")
    assert [checks[name]["status"] for name in ("streams", "corners", "swaps")] == ["pass"] * 3
    hef = only(tmp_path / "a.compiler", "*.hef")
    with zipfile.ZipFile(tmp_path / "a.assay") as engine:
        assert engine.read("hailo/model.hef") == hef.read_bytes()
        streams = json.loads(engine.read("manifest.json"))["hailo"]
    ours = [*(f"frame{i}" for i in range(9)), "history", "token"]
    assert [(one["tensor"], one["stream"]) for one in streams["inputs"]] == [
        (name, f"{hef.stem}/input_layer{number}") for number, name in enumerate(ours, 1)
    ]
    assert streams["outputs"][0]["stream"] == f"{hef.stem}/conv99"
    assert describe(tmp_path / "a.assay")["backend"] == "hailo"
    assert "optimize starts" in (tmp_path / "a.compiler/optimize.log").read_text()


def test_the_calibration_set_has_distinct_frames_and_a_jittered_constant(build, tmp_path):
    samples = tiny.samples()
    samples = {name: np.concatenate([array, array]) for name, array in samples.items()}
    samples["frame1"] = samples["frame2"] = samples["frame0"]
    build("--prepare-only", "job", samples=samples)
    *frames, history, token = np.load(only(tmp_path / "job", "*_calibration.npz")).values()
    np.testing.assert_array_equal(history, samples["history"][:48])
    assert all(len({frame.tobytes() for frame in row}) == 3 for row in zip(*frames, strict=True))
    factors = token / tiny.TOKEN
    assert 0.7 <= factors.min() < 0.75
    assert 1.25 < factors.max() <= 1.3


def test_the_compiler_may_live_elsewhere(build, tmp_path, hailo_stand_ins):
    build("--prepare-only", "job", env=os.environ)
    assert len(files_in(tmp_path / "job")) == 4
    elsewhere = (tmp_path / "job").rename(tmp_path / "another machine")
    subprocess.run([elsewhere / "compile.sh"], env=hailo_stand_ins(), check=True)
    hef = only(elsewhere, "*.hef")

    assert "other weights" in build("--hef", hef, history_gain=1.1, status=2)
    assert "is for a hailo10h, but --hw-arch is hailo8l" in build("--hef", hef, chip="hailo8l", status=2)
    (tmp_path / "cut.hef").write_bytes(hef.read_bytes()[:-1])
    assert "cut short" in build("--hef", "cut.hef", status=2)
    (tmp_path / "zeros.hef").write_bytes(bytes(4096))
    assert "not a HEF" in build("--hef", "zeros.hef", status=2)
    wider = tiny.samples() | {"history": 5 * tiny.samples()["history"]}
    assert "these samples" in build("--hef", elsewhere, samples=wider, status=2)
    assert "is an ONNX model, not a HEF" in build("--hef", "policy.onnx", status=2)
    assert_says(
        build("--hef", elsewhere, env=os.environ)["compiler"],
        "warn",
        "connected in the archives beside it",
        "It says: Reducing optimization level to 0",
    )


def test_archives_that_come_back_with_the_hef_are_checked(build, tmp_path, hailo_stand_ins):
    build("--prepare-only", "job")
    subprocess.run([tmp_path / "job/compile.sh"], env=hailo_stand_ins("optimize disconnects 5"), check=True)
    assert_says(build("--hef", only(tmp_path / "job", "*.hef"), status=1)["compiler"], "fail", "'token'")


@pytest.mark.parametrize("step", ["parser", "optimize"])
@pytest.mark.parametrize(
    ("fault", "phrase"),
    [("disconnects 10", "input_layer10) is disconnected"), ("loses 10", "10 inputs, where the model has 11")],
)
def test_an_input_that_the_compiler_drops_stops_the_build(build, tmp_path, step, fault, phrase):
    checks = build(frames=9, compiler=f"{step} {fault}", status=1)
    assert_says(checks["compiler"], "fail", "'history'", phrase)
    assert not (tmp_path / "a.compiler/compiler.log").exists()


def test_the_compiler_may_name_the_network_itself(build):
    assert_says(build(compiler="parser renames")["compiler"], "warn", "has a stream for each input")


@pytest.mark.parametrize(
    ("fault", "phrases"),
    [
        (
            "optimize fails",
            ["`hailo optimize` failed with status 1", "optimize.log", "the stand-in gives up"],
        ),
        ("compiler idles", ["`hailo compiler` did not write"]),
        ("compiler targets hailo8", ["it is for a hailo8, but --hw-arch is hailo10h"]),
        ("compiler targets hailo15m", ["it is for a hailo15m, but --hw-arch is hailo10h"]),
    ],
)
def test_a_compiler_that_fails(build, tmp_path, fault, phrases):
    build()
    (tmp_path / "a.assay").unlink()
    message = build(compiler=fault, status=2)
    assert all(phrase in message for phrase in phrases), message


def test_a_compiler_that_hangs_is_stopped_with_its_children(build, tmp_path):
    message = build("--compiler-timeout", 8, compiler="parser hangs", status=2)
    assert "was stopped after 8 s" in message
    child = Path("/proc", (tmp_path / "a.compiler/child.pid").read_text(), "stat")
    assert not child.exists() or ") Z " in child.read_text()


def test_a_compiler_that_is_absent(build, tmp_path):
    message = build(env=os.environ | {"PATH": str(tmp_path)}, status=2)
    assert "Dataflow Compiler is needed" in message
    assert "a.compiler/compile.sh" in message
    assert (tmp_path / "a.compiler/compile.sh").is_file()


def test_a_collapsed_policy_never_reaches_the_compiler(build, tmp_path):
    checks = build(gains="collapsed", status=1)
    assert_says(checks["sensitivity"], "fail", "'history'", "'token'")
    assert_says(checks["ranges"], "fail", "Concat 'join'")
    assert not (tmp_path / "a.compiler").exists()


def test_raw_actions_are_refused(build, tmp_path):
    samples = tiny.samples()
    samples["history"] = samples["history"] * 100 + 100
    assert_says(
        build(samples=samples, history_gain=0.01, status=1)["ranges"], "fail", "'history'", "Normalise"
    )
    assert not (tmp_path / "a.compiler").exists()


def test_raw_actions_are_refused_by_the_recipe_where_there_are_no_samples(assay, tmp_path):
    (tmp_path / "recipe.toml").write_text(tiny.recipe(action="low = 0\nhigh = 200"))
    flags = (*HAILO, "--recipe", "recipe.toml", "--json")
    checks = checks_of(
        json_of(assay("verify", tiny.policy(tmp_path / "a.onnx"), *flags, cwd=tmp_path, status=1))
    )
    assert_says(checks["ranges"], "fail", "Normalise")


def test_the_optimiser_s_warning_is_passed_on(build):
    samples = tiny.samples(count=1100)
    assert_says(build(samples=samples)["compiler"], "pass", "1024 samples")
    check = build("--force", samples=samples, compiler="optimize has_no_gpu")["compiler"]
    assert_says(check, "warn", "It says: Reducing optimization level to 0 because there's no available GPU")
    assert "\x1b" not in check["message"]


def test_a_large_calibration_set_is_not_cut_short(assay, save, tmp_path):
    """It has 1.1 GiB, and copies do not count towards the 1024."""
    nodes = [node("Conv", ["image", "weights"], ["y"], strides=[38, 38])]
    model = save(nodes, {"image": [1, 3, 304, 304]}, {"y": [1, 2, 8, 8]}, {"weights": noise(2, 3, 1, 1)})
    for number in range(1200):
        level = number % 1100
        paint(tmp_path / f"photos/{number}.png", (level % 256, 50 * (level // 256), 99), (4, 4))
    (tmp_path / "recipe.toml").write_text('task = "tensor"\n[input]')
    flags = ("--recipe", "recipe.toml", "--samples", "photos", "--prepare-only", "job", "--json")
    check = checks_of(json_of(assay("build", model, *HAILO, *flags, cwd=tmp_path)))["compiler"]
    assert_says(check, "pass", "1024 samples")
    path = only(tmp_path / "job", "*.npz")
    (array,) = np.load(path).values()
    path.unlink()
    assert array.shape == (1024, 304, 304, 3)
    assert len(np.unique(array[:, -1, -1], axis=0)) == 1024


def test_a_bad_scale_is_found_at_the_build_where_hailort_can_read_the_hef(build, hailo_stand_ins):
    fault = "optimize widens 5"
    assert_says(build(compiler=fault, status=1)["streams"], "fail", "'token'", "a scale of 18571.7")
    assert_says(build("--allow", "streams:token", compiler=fault)["streams"], "warn", "waived")
    for hailort in ("none", "4.23"):
        assert_says(build("--force", env=hailo_stand_ins(fault, hailort=hailort))["streams"], "skipped")


EFFORT = "# normalization(0, 255) is not needed.\nperformance_param(compiler_optimization_level=max)\n"


def test_a_model_script_reaches_the_compiler(build, tmp_path):
    assert "`hailo compiler` failed with status 1" in build(compiler="compiler needs_effort", status=2)
    script = tmp_path / "my $(script).alls"
    script.write_text(EFFORT.replace("\n", "\r\n"), encoding="utf-8-sig")
    build("--model-script", script, compiler="compiler needs_effort")
    assert only(tmp_path / "a.compiler", "*.alls").read_bytes().endswith(b"\n" + EFFORT.encode())
    script.write_text("model_optimization_config(calibration, calibset_size=8)")
    build("--model-script", script)
    assert only(tmp_path / "a.compiler", "*.alls").read_text() == script.read_text()


def test_the_optimiser_is_told_to_calibrate_on_every_sample(build, tmp_path):
    build()
    rows = len(next(iter(np.load(only(tmp_path / "a.compiler", "*.npz")).values())))
    assert f"calibset_size={rows})" in only(tmp_path / "a.compiler", "*.alls").read_text()


def test_a_model_script_travels_with_the_prepared_folder(build, tmp_path, hailo_stand_ins):
    (tmp_path / "a.alls").write_text(EFFORT)
    (tmp_path / "b.alls").write_text("allocator_param(width_splitter_defuse=disabled)")
    build("--model-script", "a.alls", "--prepare-only", "job")
    subprocess.run([tmp_path / "job/compile.sh"], env=hailo_stand_ins("compiler needs_effort"), check=True)
    assert "not prepared with this --model-script" in build(
        "--model-script", "b.alls", "--hef", "job", status=2
    )
    build("--model-script", "a.alls", "--hef", "job")


@pytest.mark.parametrize(
    ("script", "phrases"),
    [
        (
            "first = normalization([0, 0, 0], [255, 255, 255])\n\nchange_output_activation(conv9, sigmoid)\n"
            'nms_postprocess("a.json", meta_arch=yolov8)\nallocator_param(timeout=10)',
            ["line 1: normalization", "line 3: change_output_activation", "line 4: nms_postprocess"],
        ),
        ("# Nothing yet.", ["holds no command"]),
    ],
)
def test_a_model_script_that_cannot_be_used(build, tmp_path, script, phrases):
    (tmp_path / "a.alls").write_text(script)
    message = build("--model-script", "a.alls", status=2)
    assert all(phrase in message for phrase in phrases), message


def test_compile_sh_stops_where_the_optimiser_fails(build, tmp_path, hailo_stand_ins):
    build("--prepare-only", "job")
    script = [tmp_path / "job/compile.sh"]
    subprocess.run(script, env=hailo_stand_ins(), check=True)
    assert subprocess.run(script, env=hailo_stand_ins("optimize fails"), check=False).returncode == 1
    assert not list(tmp_path.glob("job/*.hef"))


def test_another_compile_sh_is_not_replaced(build, tmp_path):
    (tmp_path / "compile.sh").write_text("make all")
    assert "not one that Assay wrote" in build("--prepare-only", ".", status=2)
    assert (tmp_path / "compile.sh").read_text() == "make all"


@pytest.mark.parametrize(
    ("circumstance", "question"), [("", "NMS"), ("parser recommends", "recommended end nodes")]
)
def test_the_parser_s_questions_are_answered_no(assay, hailo_stand_ins, tmp_path, circumstance, question):
    np.savez(tmp_path / "in.npz", image=noise(40, 3, 32, 32))
    options = {"cwd": tmp_path, "env": hailo_stand_ins(circumstance)}
    build = ("build", tiny.detector(tmp_path / "a.onnx"), *HAILO, "--samples", "in.npz", "-o", "a.assay")
    assay(*build, **options)
    assert question in (tmp_path / "a.compiler/parser.log").read_text()
    subprocess.run(["a.compiler/compile.sh"], stdin=subprocess.DEVNULL, check=True, **options)
    assay(*build, "--hef", "a.compiler", **options)


def test_a_swap_that_noise_hides_is_skipped(build):
    assert_says(build("--prepare-only", "job", gains="alike")["swaps"], "skipped", "'frame0' and 'frame1'")


UNFIT = [
    node("ReduceMean", ["frames"], ["mean"], axes=[1], keepdims=0),
    node("Sin", ["mean"], ["wave"], "wave"),
    node("CumSum", ["wave", "axis"], ["sums"], "sums"),
    node("Conv", ["sums", "weights"], ["y"]),
]
UNFIT_CONSTANTS = {"axis": np.int64(3), "weights": noise(2, 3, 1, 1)}


def test_all_that_the_compiler_would_refuse_is_listed_at_once(assay, save):
    model = save(UNFIT, {"frames": [1, 2, 3, 8, 8]}, {"y": [1, 2, 8, 8]}, UNFIT_CONSTANTS)
    check = checks_of(json_of(assay("verify", model, *HAILO, "--json", status=1)))["compiler"]
    assert_says(
        check, "fail", "input 'frames' [1, 2, 3, 8, 8]", "no Sin, for 'wave'", "no CumSum, for 'sums'"
    )
    waivers = "compiler:Sin,compiler:CumSum,compiler:dimensions"
    check = checks_of(json_of(assay("verify", model, *HAILO, "--allow", waivers, "--json")))["compiler"]
    assert_says(check, "warn", "waived")


def test_an_open_size_does_not_hide_the_rest(assay, save):
    model = save(UNFIT, {"frames": [1, 2, 3, "h", "w"]}, {"y": [1, 2, "h", "w"]}, UNFIT_CONSTANTS)
    message = assay("verify", model, *HAILO, status=2).stderr
    assert all(phrase in message for phrase in ("--size", "at most 4 dimensions", "no Sin", "no CumSum"))


def test_a_head_is_left_to_the_host_and_names_stay_text(assay, tmp_path):
    pictures = noise(40, 3, 32, 32)
    np.savez(tmp_path / "samples.npz", image=pictures)
    flags = (*HAILO, "--samples", "samples.npz", "--prepare-only", "job", "--json")
    report = json_of(assay("build", tiny.detector(tmp_path / "1 $(x).onnx"), *flags, cwd=tmp_path))
    assert (report["engine"], report["prepared"]) == (None, "job")
    assert [one.op_type for one in onnx.load(only(tmp_path / "job", "*.onnx")).graph.node] == ["Conv", "Conv"]
    script = (tmp_path / "job/compile.sh").read_text()
    assert "--end-node-names assay_output1 /head/scores --input-format image=NCHW" in script
    assert script.count("$") == 2  # Those of its own `cd`.
    (array,) = np.load(only(tmp_path / "job", "*.npz")).values()
    np.testing.assert_array_equal(array, pictures.transpose(0, 2, 3, 1))


def test_yolo11n_is_cut_at_its_six_last_convolutions(assay, shared_data, tmp_path):
    flags = (*HAILO, "--size", 320, "--samples", shared_data / "coco/images", "--prepare-only", tmp_path)
    assay("build", shared_data / "models/yolo11n.onnx", *flags)
    ends = (tmp_path / "compile.sh").read_text().split("--end-node-names")[1].split("--")[0].split()
    assert sorted(ends) == [f"/model.23/cv{b}.{s}/cv{b}.{s}.2/Conv" for b in (2, 3) for s in range(3)]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("--backend", "hailo"), "give --hw-arch"),
        (("--backend", "hailo", "--hw-arch", "hailo9"), "not 'hailo9'"),
        (("--hw-arch", "hailo8"), "need --backend hailo"),
        (HAILO, "give --samples"),
        (("--model-script", "a.alls"), "need --backend hailo"),
        ((*HAILO, "--model-script", "missing.alls"), "does not exist"),
        ((*HAILO, "--fp16"), "8 bits throughout"),
        ((*HAILO, "--hef", "a", "--prepare-only", "b"), "give one of them"),
    ],
)
def test_flags_that_do_not_go_together(assay, model, output, flags, phrase):
    assert phrase in assay("build", model, "-o", output, *flags, status=2).stderr
