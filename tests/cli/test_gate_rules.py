"""--allow, --require and `assay verify`."""

import numpy as np
import pytest
from gate import assert_says, checks_of
from support import files_in, json_of
from tiny_models import node, noise, weighted_difference


@pytest.fixture
def two_unused(save):
    return save([node("Tanh", ["a"], ["y"])], {name: [1, 4] for name in ("a", "b", "b2")}, {"y": [1, 4]})


@pytest.fixture
def verify(assay):
    def run(*arguments, status=0):
        report = json_of(assay("verify", *arguments, "--json", status=status))
        assert report["passed"] == (status == 0)
        return checks_of(report)

    return run


def test_a_waiver_covers_its_whole_check_and_no_other(gate, two_unused):
    gate.warns(two_unused, "--allow", "connectivity", check="connectivity", naming=["waived", "'b'", "'b2'"])
    gate.refuses(two_unused, "--allow", "sensitivity", check="connectivity", naming=["'b'"])


def test_a_named_waiver_covers_only_that_name(gate, two_unused):
    first = ["--allow", "connectivity:b"]
    checks = gate.refuses(two_unused, *first, check="connectivity", naming=["'b2'"])
    assert "'b'" not in checks["connectivity"]["message"]
    gate.warns(two_unused, *first, "--allow", "connectivity:b2", check="connectivity", naming=["waived"])


def test_an_engine_remembers_its_waivers(assay, describe, gate, model, verify):
    gate.build(weighted_difference(model, 0), "--allow", "sensitivity:b")
    assert describe(gate.engine)["allowed"] == ["sensitivity:b"]
    warning = assay("bench", gate.engine, "--runs", 1).stderr
    assert "warning:" in warning
    assert "sensitivity:b" in warning
    assert_says(verify(gate.engine)["sensitivity"], "warn", "waived")


def test_a_waived_engine_is_not_up_to_date_without_the_waiver(assay, model, output):
    weighted_difference(model, 0)
    assay("build", model, "-o", output, "--allow", "sensitivity")
    assert "ignores 'b'" in assay("build", model, "-o", output, status=1).stdout


def test_a_required_check_may_not_be_skipped(gate, model):
    weighted_difference(model)
    flags = ["--require", "parity,source_parity"]
    checks = gate.refuses(model, *flags, check="source_parity", naming=["required"])
    assert checks["parity"]["status"] == "pass"
    a, b = noise(2, 3, 4)
    gate.passes(model, *flags, samples={"a": a, "b": b, "y": a - 2 * b}, check="source_parity")


def test_no_verify_does_not_satisfy_require(gate, model):
    gate.refuses(model, "--no-verify", "--require", "parity", check="parity", naming=["required"])


def test_verify_judges_a_model_and_writes_nothing(model, tmp_path, verify):
    checks = verify(weighted_difference(model))
    assert_says(checks["parity"], "pass", "generated")
    assert "replay" not in checks
    assert_says(verify(weighted_difference(model, 0), status=1)["sensitivity"], "fail", "'b'")
    assert files_in(tmp_path) == ["model.onnx"]


def test_verify_judges_an_engine_on_new_samples(gate, model, tmp_path, verify):
    gate.accepts(weighted_difference(model), "--batch", "1,2,4")
    model.unlink()
    before = gate.engine.read_bytes()
    checks = verify(gate.engine)
    assert_says(checks["replay"], "pass")
    assert_says(checks["batch"], "pass", "1, 2, 4")

    a, b = noise(2, 3, 4)
    np.savez(tmp_path / "new.npz", a=a, b=b, y=b - 2 * a)
    assert_says(
        verify(gate.engine, "--samples", tmp_path / "new.npz", status=1)["source_parity"], "fail", "swapped"
    )
    assert gate.engine.read_bytes() == before


def test_verify_finds_what_no_verify_let_through(gate, model, verify):
    gate.build(weighted_difference(model, 0), "--no-verify")
    assert_says(verify(gate.engine, status=1)["sensitivity"], "fail", "'b'")


@pytest.mark.parametrize("flags", [["--backend", "onnxruntime"], ["--batch", "8"]], ids=" ".join)
def test_an_engines_back_end_and_shapes_are_settled(assay, arithmetic, flags):
    assert "verify the ONNX model" in assay("verify", arithmetic, *flags, status=2).stderr
