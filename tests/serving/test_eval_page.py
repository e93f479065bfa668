"""The page of `assay eval --report`, in Firefox."""

import json

import numpy as np
import pytest
import tiny_models
from selenium.webdriver.common.by import By
from support import BLUE, GREEN, RED, paint
from test_page import page  # noqa: F401

MARKUP = '"><img src=x onerror=alert(1)>'


@pytest.fixture
def show(assay, page, tmp_path):  # noqa: F811
    """Opens the report, and returns a function that finds its elements."""

    def run(*arguments):
        assay("eval", *arguments, "--report", tmp_path / "report.html")
        page.browser.set_window_size(1100, 900)
        page.browser.get((tmp_path / "report.html").as_uri())
        assert page.browser.execute_script("return document.body.parentNode.scrollWidth <= innerWidth")
        return lambda selector: page.browser.find_elements(By.CSS_SELECTOR, selector)

    return run


def build_classifier(assay, model, labels, engine):
    recipe = engine.with_suffix(".toml")
    recipe.write_text(f'task = "classify"\nlabels = {json.dumps(labels)}')
    assay("build", model, "--recipe", recipe, "--backend", "cpu", "--no-verify", "-o", engine)
    return engine


def test_labels_and_file_names_stay_text(assay, show, tmp_path):
    model = tiny_models.classifier(tmp_path / "<u>.onnx")
    engine = build_classifier(assay, model, [MARKUP, "green", "blue"], tmp_path / "<u>a.assay")
    other = build_classifier(assay, model, ["green", MARKUP, "blue"], tmp_path / "<u>b.assay")
    for name, color in [("0/<u>1", RED), ("0/<u>2", BLUE), ("green/1", GREEN)]:
        paint(tmp_path / f"data/{name}.png", color)
    find = show(engine, tmp_path / "data", "--against", other)
    assert not find("u, script, [onerror]")
    assert find("h1")[0].text == "<u>a.assay"
    assert find("#classes td")[0].text == find("#confusion th[title]")[0].get_attribute("title") == MARKUP
    assert find("#worst figcaption")[0].text.endswith("<u>2.png")
    assert [one.get_property("naturalWidth") for one in find("#worst img")] == [64, 64]
    assert len(find("#changed-pictures img")) == 3
    for chart in ("precision-recall", "f1-confidence"):
        assert len(find(f"#{chart} polyline")) == 4
        assert find(f"#{chart} .mean")[1].size["width"] > 300


def test_a_thousand_classes_fit_the_screen(assay, show, tmp_path):
    weights = 50 * np.random.default_rng(0).normal(size=(3, 1000)).astype(np.float32)
    constants = {"weights": weights, "bias": np.zeros(1000, np.float32)}
    nodes = tiny_models.from_mean_color("logits")
    model = tiny_models.save(
        tmp_path / "m.onnx", nodes, {"image": [1, 3, 16, 16]}, {"logits": [1, 1000]}, constants
    )
    labels = [f"class {index}, which has a long name" for index in range(1000)]
    for index in range(1000):
        paint(tmp_path / f"data/{index}/a.png", (index % 256, index // 4, 99), (16, 16))
    find = show(build_classifier(assay, model, labels, tmp_path / "a.assay"), tmp_path / "data")
    assert len(find("#classes tr")) == 1001
    assert len(find("#confusion tr")) == 26
    assert find("#confusion")[0].size["width"] <= 960
    assert sum(int(cell.text) for cell in find("#confusion td[title]")) == 1000
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
