"""Builds a model through the gate, and asserts on the verdict."""

import numpy as np
from support import json_of

FOR_EVERY_MODEL = ("structure", "connectivity", "parity", "sensitivity", "batch")


def checks_of(report):
    return {check["name"]: check for check in report["checks"]}


def assert_says(check, status, *phrases):
    assert check["status"] == status, check["message"]
    for phrase in phrases:
        assert phrase in check["message"]


class Gate:
    def __init__(self, assay, folder):
        self.assay = assay
        self.folder = folder
        self.engine = folder / "gate.assay"

    def build(self, model, *flags, status=0, backend="cpu", recipe=None, samples=None, **options):
        """`recipe` is TOML. `samples` is a path, or arrays by name. Returns the checks by name."""
        if recipe:
            (self.folder / "recipe.toml").write_text(recipe)
            flags = (*flags, "--recipe", self.folder / "recipe.toml")
        if isinstance(samples, dict):
            np.savez(self.folder / "samples.npz", **samples)
            samples = self.folder / "samples.npz"
        if samples:
            flags = (*flags, "--samples", samples)
        self.engine.unlink(missing_ok=True)
        flags = ("-o", self.engine, "--backend", backend, "--threads", 1, "--json", *flags)
        report = json_of(self.assay("build", model, *flags, status=status, **options))
        assert report["passed"] == self.engine.exists() == (status == 0)
        return checks_of(report)

    def accepts(self, model, *flags, **options):
        """No check warns or fails, and those that apply to every model pass. The others may be skipped."""
        checks = self.build(model, *flags, **options)
        assert [check for check in checks.values() if check["status"] not in {"pass", "skipped"}] == []
        for name in FOR_EVERY_MODEL:
            assert_says(checks[name], "pass")
        return checks

    def passes(self, model, *flags, check, **options):
        """The model is accepted, and `check` ran and passed: `skipped` does not count."""
        checks = self.accepts(model, *flags, **options)
        assert_says(checks[check], "pass")
        return checks

    def skips(self, model, *flags, check, naming, **options):
        """The model is accepted, but `check` proved nothing."""
        checks = self.accepts(model, *flags, **options)
        assert_says(checks[check], "skipped", *naming)
        return checks

    def warns(self, model, *flags, check, naming, **options):
        checks = self.build(model, *flags, **options)
        assert_says(checks[check], "warn", *naming)
        return checks

    def refuses(self, model, *flags, check, naming, **options):
        checks = self.build(model, *flags, status=1, **options)
        assert_says(checks[check], "fail", *naming)
        return checks
