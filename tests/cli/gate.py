"""Puts a model before the gate, and asserts what every refusal or pass has in common."""

import numpy as np
from support import json_of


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

    def passes(self, model, *flags, **options):
        """Without so much as a warning."""
        checks = self.build(model, *flags, **options)
        assert [check for check in checks.values() if check["status"] not in {"pass", "skipped"}] == []
        return checks

    def warns(self, model, *flags, check, naming, **options):
        checks = self.build(model, *flags, **options)
        assert_says(checks[check], "warn", *naming)
        return checks

    def refuses(self, model, *flags, check, naming, **options):
        checks = self.build(model, *flags, status=1, **options)
        assert_says(checks[check], "fail", *naming)
        return checks
