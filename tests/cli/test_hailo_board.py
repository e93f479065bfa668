"""The hailo back end, on a stand-in for the chip."""

import numpy as np
import pytest
import tiny_npu_models as tiny
from gate import assert_says, checks_of
from support import json_of, lines_of, paint
from tiny_models import noise


@pytest.fixture(scope="module")
def build(assay, hailo_stand_ins, tmp_path_factory):
    def run(frames=3, compiler="", chip="hailo10h", **policy):
        folder = tmp_path_factory.mktemp("board")
        np.savez(folder / "samples.npz", **tiny.samples(frames))
        (folder / "recipe.toml").write_text(tiny.recipe(frames))
        flags = (tiny.policy(folder / "a.onnx", frames, **policy), "--recipe", "recipe.toml")
        assay("build", *flags, "-o", "cpu.assay", "--backend", "cpu", cwd=folder)
        flags += ("--backend", "hailo", "--hw-arch", chip, "--samples", "samples.npz")
        assay("build", *flags, "-o", "npu.assay", cwd=folder, env=hailo_stand_ins(compiler, hailort="none"))
        return folder / "npu.assay"

    return run


@pytest.fixture(scope="module")
def engine(build):
    return build()


@pytest.fixture
def verify(assay, hailo_stand_ins):
    def run(engine, *flags, status=0, **board):
        flags = ("--samples", engine.with_name("samples.npz"), "--json", *flags)
        return checks_of(
            json_of(assay("verify", engine, *flags, env=hailo_stand_ins(**board), status=status))
        )

    return run


@pytest.fixture
def load(assay, hailo_stand_ins):
    def run(engine, status, **board):
        return assay("bench", engine, "--runs", 1, env=hailo_stand_ins(**board), status=status).stderr

    return run


@pytest.mark.parametrize("frames", [3, 9])
@pytest.mark.slow
def test_inputs_are_bound_by_name_in_whatever_order_they_are_listed(
    assay, build, verify, hailo_stand_ins, tmp_path, frames
):
    engine = build(frames)
    checks = verify(engine)
    assert {checks[name]["status"] for name in ("streams", "corners", "swaps", "replay", "parity")} == {
        "pass"
    }
    for number, color in enumerate(noise(12, 3) * 100):
        paint(tmp_path / f"frames/{number}.png", tuple(color.astype(int)))
    np.savetxt(tmp_path / "actions.csv", noise(12, 6) - 0.5, delimiter=",")
    npu, cpu = (
        np.array(
            [
                step["action"]
                for step in lines_of(assay("run", one, *tmp_path.iterdir(), "--json", env=hailo_stand_ins()))
            ]
        )
        for one in (engine, engine.with_name("cpu.assay"))
    )
    assert npu.shape == (12, 6)
    np.testing.assert_allclose(npu, cpu, atol=0.03 * np.abs(cpu).max())


def test_a_detector_with_its_head_on_the_host(assay, hailo_stand_ins, tmp_path):
    np.savez(tmp_path / "in.npz", image=noise(40, 3, 32, 32))
    options = {"cwd": tmp_path, "env": hailo_stand_ins()}
    model = tiny.detector(tmp_path / "a.onnx")
    flags = ("--backend", "hailo", "--hw-arch", "hailo10h", "--samples", "in.npz", "--batch", "1,2,4")
    assay("build", model, *flags, "-o", "npu.assay", **options)
    assert json_of(assay("build", model, "-o", "cpu.assay", "--json", **options))["backend"] != "hailo"
    stages = json_of(assay("inspect", "npu.assay", "--json", **options))["engine"]["stages"]
    assert [stage["backend"] for stage in stages] == ["hailo", "cpu"]
    assay("verify", "npu.assay", "--samples", "in.npz", "--report", "report.html", **options)
    assay("verify", "npu.assay", **options)
    deaf = options | {"env": hailo_stand_ins(fault="deaf 0")}
    assert "if run with zero pictures" in assay("run", "npu.assay", "in.npz", status=1, **deaf).stderr
    for name in ("npu", "cpu"):
        assay("run", f"{name}.assay", "in.npz", "-o", f"{name}.npz", **options)
    npu, cpu = (np.load(tmp_path / f"{name}.npz")["output"] for name in ("npu", "cpu"))
    np.testing.assert_allclose(npu[:, :4], cpu[:, :4], atol=0.2)
    np.testing.assert_allclose(npu[:, 4:], cpu[:, 4:], atol=0.01)


def test_swapped_frames_are_named(engine, verify, load):
    assert_says(
        verify(engine, fault="swap 1 2", status=1)["swaps"], "fail", "'frame1' and 'frame2'", "swapped"
    )
    assert "other answers" in load(engine, 1, fault="swap 1 2")


@pytest.mark.slow
def test_a_swap_that_no_probe_shows_is_skipped(build, verify):
    assert_says(verify(build(gains="alike"))["swaps"], "skipped", "1 of 3 pairs")


def test_a_chip_that_is_deaf_to_the_history(engine, verify):
    checks = verify(engine, fault="deaf 3", status=1)
    assert_says(checks["corners"], "fail", "if run with real pictures and a zero history")
    assert_says(checks["sensitivity"], "fail", "'history'")


@pytest.mark.parametrize(("fault", "phrase"), [("widens", "a scale of 18571.7"), ("narrows", "clipped")])
@pytest.mark.slow
def test_a_token_whose_scale_does_not_suit_it(build, verify, load, fault, phrase):
    engine = build(compiler=f"optimize {fault} 5")
    assert_says(verify(engine, status=1)["streams"], "fail", "'token'", phrase)
    assert phrase in load(engine, 1)


@pytest.mark.slow
def test_a_hef_for_another_chip(build, engine, load):
    assert "its HEF is for a hailo10h, and this chip is a hailo8" in load(engine, 2, chip="hailo8")
    load(build(chip="hailo8l"), 0, chip="hailo8")


def test_a_chip_that_hangs_or_is_missing(assay, engine, load):
    assert "did not answer within 10000 ms" in load(engine, 2, fault="hang")
    message = load(engine, 2, chip="none")
    assert "the back end 'hailo' is not present" in message
    assert "the stand-in has no chip. This is HailoRT 5.2" in message


@pytest.mark.slow
def test_an_output_with_a_scale_for_each_feature(build, verify, load):
    engine = build(compiler="optimize scales_each_feature")
    checks = verify(engine)
    assert_says(checks["streams"], "pass", "'action'", "a scale for each feature")
    assert_says(checks["parity"], "pass")
    load(engine, 0)


@pytest.mark.parametrize(
    ("chip", "hailort", "phrase"),
    [
        ("hailo10h", "4.23", "HailoRT 4.23 is too old for a hailo10h: install 5.0"),
        ("hailo8l", "4.17", "HailoRT 4.17 is too old for a hailo8l: install 4.18"),
        ("none", "4.20", "This is HailoRT 4.20"),
    ],
)
def test_a_hailort_that_does_not_serve_the_chip_is_named(engine, load, chip, hailort, phrase):
    assert phrase in load(engine, 2, chip=chip, hailort=hailort)


def test_the_board_gives_each_input_s_sensitivity(assay, engine, hailo_stand_ins):
    flags = ("--samples", engine.with_name("samples.npz"), "--json")
    report = json_of(assay("verify", engine, *flags, env=hailo_stand_ins(fault="deaf 3"), status=1))
    shares = {one["input"]: one["engine"] / one["model"] for one in report["sensitivity"]}
    assert shares.pop("history") == 0
    assert shares == dict.fromkeys(["frame0", "frame1", "frame2", "token"], pytest.approx(1, abs=0.5))
