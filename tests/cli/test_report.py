"""The page that --report writes."""

import base64
import io
from html.parser import HTMLParser

import pytest
from PIL import Image
from support import GREEN, RED, paint
from tiny_models import not_a_number, weighted_difference


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data

    def values_of(self, *names):
        return [value for name, value in self.attributes if name in names]

    def assert_is_inert(self):
        assert not self.tags & {"script", "link", "iframe", "object", "marquee"}
        assert [name for name, _ in self.attributes if name.startswith("on")] == []
        assert all(link.startswith("data:") for link in self.values_of("src", "href", "xlink:href"))
        assert "url(" not in self.text
        assert "@import" not in self.text


def hostile(name):
    return f"{name}\" onload='x'><marquee>&amp;{{0}}"


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


def test_the_page_holds_the_verdict_plots_and_pictures(gate, model, report):
    checks = gate.accepts(model, "--recipe", "imagenet", "--report", report)
    page = Page(report)
    page.assert_is_inert()
    for phrase in ("model.onnx passed", "Error by layer", "'dense'", "Sensitivity by input", "Worst samples"):
        assert phrase in page.text
    assert all(check["message"] in page.text for check in checks.values())
    assert "svg" in page.tags
    assert page.values_of("src")
    for source in page.values_of("src"):
        with Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))) as picture:
            picture.load()


def test_names_in_the_model_stay_text(gate, mock, report, tmp_path):
    names = [hostile(name) for name in ("a", "b", "y", "subtract")]
    model = weighted_difference(tmp_path / f"{hostile('file')}.onnx", names=names)
    fault = mock(f"layer:{names[3]}")
    gate.refuses(model, "--report", report, backend="mock", env=fault, check="parity", naming=names[2:])
    page = Page(report)
    page.assert_is_inert()
    for name in [*names, f"{model.name} failed"]:
        assert name in page.text


def test_labels_and_the_names_of_pictures_stay_text(gate, model, report, tmp_path):
    (tmp_path / "labels.txt").write_text("\n".join(map(hostile, "abc")))
    pictures = [
        paint(tmp_path / f"pictures/{hostile(index)}.png", color) for index, color in enumerate([RED, GREEN])
    ]
    flags = ["--recipe", "imagenet", "--labels", tmp_path / "labels.txt", "--report", report]
    gate.accepts(model, *flags, samples=tmp_path / "pictures")
    page = Page(report)
    page.assert_is_inert()
    assert all(picture.name in page.text for picture in pictures)


def test_a_model_that_gives_nan_has_a_page(assay, model, report):
    assay("verify", not_a_number(model), "--report", report, status=1)
    assert "the model itself gives NaN" in Page(report).text


def test_a_model_that_is_never_compiled_has_a_page(gate, model, report):
    gate.build(model, "--report", report, recipe='task = "classify"\nlabels = ["a", "b"]', status=1)
    assert "2 labels" in Page(report).text


def test_an_engine_that_is_up_to_date_still_gets_its_page(assay, model, output, report):
    assay("build", model, "-o", output)
    assay("build", model, "-o", output, "--report", report)
    assert "model.onnx passed" in Page(report).text
