import os

import pytest
from support import json_of


def test_json_has_ordered_percentiles(assay, classifier):
    report = json_of(assay("bench", classifier, "--runs", 20, "--threads", 1, "--json"))
    assert (report["backend"], report["batch"], report["threads"], report["runs"]) == ("cpu", 2, 1, 20)
    latency = report["latency_ms"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["p99"]
    assert report["peak_memory_mb"] > 1
    assert "layers" not in report


def test_batch_and_seconds(assay, classifier):
    report = json_of(assay("bench", classifier, "--batch", 4, "--seconds", 0.01, "--json"))
    assert report["batch"] == 4
    assert report["runs"] >= 1


def test_the_default_thread_count_honours_affinity(assay, classifier):
    core = min(os.sched_getaffinity(0))
    result = assay(
        "bench", classifier, "--runs", 1, "--json", preexec_fn=lambda: os.sched_setaffinity(0, {core})
    )
    assert json_of(result)["threads"] == 1


def test_layers_have_time_and_arithmetic_rate(assay, segmenter):
    layers = json_of(assay("bench", segmenter, "--layers", "--runs", 3, "--json"))["layers"]
    (conv,) = [layer for layer in layers if layer["operation"].startswith("Conv")]
    assert (conv["name"], conv["shape"]) == ("paint", [1, 1, 32, 32])
    assert conv["gflop_per_s"] * conv["time_ms"] * 1e6 == pytest.approx(2 * 3 * 32 * 32, rel=0.2)


def test_the_table_has_layers_percentiles_and_memory(assay, segmenter):
    text = assay("bench", segmenter, "--layers", "--runs", 3).stdout
    assert all(word in text for word in ["GFLOP/s", "paint", "100.0%", "3 runs", "p99", "peak memory"])


def test_compare_times_the_model_on_onnx_runtime_too(assay, segmenter):
    report = json_of(assay("bench", segmenter, "--compare", "--runs", 7, "--json"))
    assert report["runs"] == 7
    ratio = report["source_latency_ms"]["p50"] / report["latency_ms"]["p50"]
    assert report["speedup"] == pytest.approx(ratio, rel=0.01)
    assert report["difference"] < 1e-4
    assert "speedup" not in json_of(assay("bench", segmenter, "--runs", 1, "--json"))
    assert "speed-up" in assay("bench", segmenter, "--compare", "--runs", 1).stdout
