"""Hugging Face models. Only one test needs the hub: the others save tiny random models."""

import http.server
import json
import os
import sys
import threading

import assay
import huggingface_hub
import numpy as np
import pytest
import torch
import transformers as hf
from assay_export import hub
from assay_export.errors import MissingPackage, Refusal, Unavailable
from assay_export.image_processors import preparation_for
from assay_export.load_transformers import load_transformers
from networks_for_tests import Small
from PIL import Image
from safetensors.torch import load_file, save_file

LABELS = {"id2label": dict(enumerate(["ant", "bee", "cat"]))}
LAYERS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VIT = LAYERS | {"image_size": 32, "patch_size": 8, "initializer_range": 0.2}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 8, 8, 16], "depths": [1] * 4, "layer_type": "basic"}
CROP = {"size": {"shortest_edge": 40}, "crop_size": 32}
EDGES = {"size": {"shortest_edge": 64, "longest_edge": 107}}


@pytest.fixture(autouse=True)
def _repeatable():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def noise(height, width):
    return Image.fromarray(np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8))


def statuses(verdict):
    return {check.name: check.status for check in verdict.checks}


def classifier():
    return hf.ResNetForImageClassification(hf.ResNetConfig(**RESNET, **LABELS)).eval()


def save(folder, model, processor):
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "tiny.v1", classifier(), hf.ConvNextImageProcessor(size={"shortest_edge": 64}))


def load(source):
    return load_transformers(str(source), has_recipe=False)


def engine_of(model, processor, tmp_path, **options):
    verdict = assay.export(model, None, tmp_path / "a.onnx", transform=processor, **options)
    assert statuses(verdict)["recipe"] == "pass"
    assert statuses(assay.build(tmp_path / "a.onnx", tmp_path / "a.assay").verdict)["recipe"] == "pass"
    return assay.Engine(tmp_path / "a.assay")


def answer(model, processor, picture, **arguments):
    return model.eval()(**processor(picture, return_tensors="pt", **arguments))


def assert_classifies_as(engine, expected, picture):
    scores = [one.score for one in sorted(engine(picture, top=None).classes, key=lambda one: one.index)]
    np.testing.assert_allclose(scores, expected, atol=2e-5)


# Tasks


def test_a_folder_builds_in_one_command(folder, tmp_path):
    info = assay.build(f"{folder}/", tmp_path / "a.assay", python=sys.executable)
    assert (info.model, info.task, info.labels) == ("tiny.v1.onnx", "classify", ["ant", "bee", "cat"])
    assert statuses(info.verdict)["recipe"] == statuses(info.verdict)["source_parity"] == "pass"
    job, picture = load(folder), noise(73, 111)
    expected = answer(job.model, job.transform, picture).logits[0].softmax(0)
    assert_classifies_as(assay.Engine(tmp_path / "a.assay"), expected, picture)


def test_a_model_of_the_hub_gives_transformers_scores(shared_data, tmp_path):
    name = "microsoft/resnet-50"
    try:
        model = hf.AutoModelForImageClassification.from_pretrained(name)
    except OSError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"the weights cannot be downloaded: {error}")
    info = assay.build(f"hf:{name}@main", tmp_path / "a.assay", python=sys.executable, opset=17)
    assert (info.labels[1], statuses(info.verdict)["recipe"]) == (model.config.id2label[1], "pass")
    engine, processor = assay.Engine(tmp_path / "a.assay"), hf.AutoImageProcessor.from_pretrained(name)
    for path in assay.list_pictures(shared_data / "imagenet/images")[:12]:
        picture = Image.open(path).convert("RGB")
        assert_classifies_as(engine, answer(model, processor, picture).logits[0].softmax(0), picture)


def test_a_multi_label_vit_takes_another_size(tmp_path):
    config = hf.ViTConfig(**VIT, **LABELS, problem_type="multi_label_classification")
    model, processor = hf.ViTForImageClassification(config), hf.ViTImageProcessor(size=32)
    engine, picture = engine_of(model, processor, tmp_path, size=(48, 64), opset=17), noise(90, 70)
    pixels = processor(picture, size={"height": 48, "width": 64}, return_tensors="pt")
    expected = model.eval()(**pixels, interpolate_pos_encoding=True).logits[0].sigmoid()
    assert_classifies_as(engine, expected, picture)


def test_a_segmenter_gives_transformers_classes(tmp_path):
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    config = hf.SegformerConfig(**sizes, **LABELS, decoder_hidden_size=8, initializer_range=0.3)
    model, processor = hf.SegformerForSemanticSegmentation(config), hf.SegformerImageProcessor(size=64)
    engine, picture = engine_of(model, processor, tmp_path, opset=17), noise(75, 101)
    (expected,) = processor.post_process_semantic_segmentation(answer(model, processor, picture), [(75, 101)])
    assert len(expected.unique()) > 1
    assert np.mean(engine(picture).mask == expected.numpy()) > 0.999


def assert_detects_as(result, expected):
    """The picture is 120x160."""
    order = expected["scores"].argsort(descending=True)
    assert [box.index for box in result.boxes] == expected["labels"][order].tolist() != []
    np.testing.assert_allclose([box.score for box in result.boxes], expected["scores"][order], atol=1e-4)
    corners = np.clip(expected["boxes"][order].numpy(), 0, [160, 120, 160, 120])
    np.testing.assert_allclose([box.xyxy for box in result.boxes], corners, atol=0.01)


def detector(family):
    backbone = hf.ResNetConfig(**RESNET, out_features=["stage3"])
    sizes = {"layers": 1, "ffn_dim": 16, "attention_heads": 2}
    settings = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sizes.items()}
    config = getattr(hf, f"{family}Config")(
        backbone_config=backbone, d_model=32, num_queries=6, init_std=0.3, **settings, **LABELS
    )
    model = getattr(hf, f"{family}ForObjectDetection")(config)
    for name, value in model.named_parameters():  # Some start at zero, so all queries would give one box.
        if "backbone" not in name and value.ndim > 1:
            value.normal_(std=0.2)
    return model, getattr(hf, f"{family}ImageProcessor")(**EDGES)


def test_detr_is_transformers_with_padding_and_at_a_pictures_own_size(tmp_path):
    (model, processor), picture = detector("Detr"), noise(120, 160)

    def expected(**arguments):
        outputs = answer(model, processor, picture, **arguments)
        return processor.post_process_object_detection(outputs, 0.01, [(120, 160)])[0]

    padded = engine_of(model, processor, tmp_path)
    assert_detects_as(padded(picture, confidence=0.01), expected(pad_size={"height": 107, "width": 107}))
    assay.build(tmp_path / "a.onnx", tmp_path / "b.assay", size=(64, 85))
    assert_detects_as(assay.Engine(tmp_path / "b.assay")(picture, confidence=0.01), expected())


def test_a_detector_with_sigmoids_is_recognised(tmp_path):
    (model, processor), picture = detector("ConditionalDetr"), noise(120, 160)
    engine = engine_of(model, processor, tmp_path, size=(64, 85), opset=17)
    (expected,) = processor.post_process_object_detection(
        answer(model, processor, picture), 0.5, [(120, 160)]
    )
    assert_detects_as(engine(picture), expected)


def test_depth_is_transformers_for_a_picture_of_the_engines_proportions(tmp_path):
    backbone = hf.Dinov2Config(**VIT, out_indices=[0, 1], reshape_hidden_states=False)
    sizes = {"reassemble_hidden_size": 16, "fusion_hidden_size": 8, "head_hidden_size": 8, "patch_size": 8}
    config = hf.DepthAnythingConfig(
        backbone_config=backbone,
        neck_hidden_sizes=[8, 8],
        reassemble_factors=[2, 1],
        initializer_range=0.2,
        **sizes,
    )
    model, picture = hf.DepthAnythingForDepthEstimation(config), noise(90, 120)
    processor = hf.DPTImageProcessor(size=48, keep_aspect_ratio=True, ensure_multiple_of=8)
    with pytest.warns(UserWarning, match="stretches it to 48x64"):
        engine = engine_of(model, processor, tmp_path, opset=17)
    (expected,) = processor.post_process_depth_estimation(answer(model, processor, picture), [(90, 120)])
    peak = expected["predicted_depth"].max()
    assert peak > 0
    assert 'depth = "inverse"' in engine.info.recipe
    np.testing.assert_allclose(engine(picture).depth, expected["predicted_depth"], atol=1e-4 * peak)


@pytest.mark.parametrize("family", ["clip", "resnet", "vit_without_pooler"])
def test_an_embedding_is_the_models_pooled_output(tmp_path, family):
    processor, picture = hf.BitImageProcessor(**CROP), noise(73, 111)
    if family == "clip":
        model = hf.CLIPModel(hf.CLIPConfig(text_config=LAYERS, vision_config=VIT, projection_dim=8)).eval()
        expected = model.get_image_features(**processor(picture, return_tensors="pt")).pooler_output[0]
    elif family == "resnet":
        model = hf.ResNetModel(hf.ResNetConfig(**RESNET))
        expected = answer(model, processor, picture).pooler_output.flatten()
    else:
        model = hf.ViTModel(hf.ViTConfig(**VIT), add_pooling_layer=False)
        expected = answer(model, processor, picture).last_hidden_state[0, 0]
    job = load(save(tmp_path / "model", model, processor))
    engine = engine_of(job.model, job.transform, tmp_path, opset=18 if family == "clip" else 17)
    np.testing.assert_allclose(engine(picture).embedding, expected / expected.norm(), atol=1e-5)


# Processors


@pytest.mark.parametrize(
    ("name", "settings", "size"),
    [
        ("ViTImageProcessor", {"size": 32}, None),
        ("ViTImageProcessor", {"size": 400, "resample": 3, "do_normalize": False}, None),
        ("ViTImageProcessor", {"size": 32, "do_rescale": False, "image_mean": 127, "image_std": 64}, None),
        ("BitImageProcessor", CROP, None),
        ("BitImageProcessorPil", CROP, None),
        ("CLIPImageProcessor", CROP, (50, 50)),
        ("ConvNextImageProcessor", {"size": {"shortest_edge": 384}}, None),
        ("ConvNextImageProcessor", {"size": {"shortest_edge": 384}}, (96, 96)),
        ("DeiTImageProcessor", {"size": 39, "crop_size": 32}, None),
        ("EfficientNetImageProcessor", {"size": 32, "rescale_offset": True}, None),
        ("LevitImageProcessor", CROP, None),
        ("MobileViTImageProcessor", CROP, None),
        ("PoolFormerImageProcessor", CROP, None),
        ("DetrImageProcessor", EDGES, None),
        ("DetrImageProcessorPil", EDGES, (64, 85)),
        ("DetrImageProcessor", {"size": {"max_height": 70, "max_width": 90}}, None),
    ],
)
def test_the_recipe_prepares_pictures_as_the_processor_does(tmp_path, name, settings, size):
    processor = getattr(hf, name)(**settings)
    preparation = preparation_for(processor, size, has_mask=name.startswith("Detr"))
    shapes = [(480, 640), (640, 427), (40, 43), (17, 23), (64, 64), (64, 107), (31, 300), (900, 50)]
    verdict = assay.export(
        Small(),
        torch.randn(1, 3, *preparation.size),
        tmp_path / "a.onnx",
        recipe={"task": "classify", "input": preparation.keys},
        transform=preparation.transform(processor),
        pictures=[noise(*shape) for shape in shapes],
        opset=17,
    )
    (message,) = [check.message for check in verdict.checks if check.name == "recipe"]
    assert message == "it prepares 10 pictures as the recorded transform did"


def export_with_crop(path, **keys):
    processor = hf.BitImageProcessor(size={"shortest_edge": 256}, resample=2, do_normalize=False)
    recipe = {"task": "classify", "input": {"fit": "center_crop", "resize_to": 256} | keys}
    example = torch.rand(1, 3, 224, 224)
    transform = lambda picture: processor(picture)["pixel_values"]  # noqa: E731
    return assay.export(Small(), example, path, recipe=recipe, transform=transform, opset=17)


def test_the_gate_names_the_crops_offset(tmp_path):
    with pytest.raises(assay.CheckError, match=r'It matches with crop_offset = "floor"\.'):
        export_with_crop(tmp_path / "a.onnx", filter="torch_bilinear")


def test_pillows_filter_for_pytorchs_is_only_a_warning(tmp_path):
    with pytest.warns(UserWarning, match='matches exactly with filter = "torch_bilinear"'):
        assert export_with_crop(tmp_path / "a.onnx", filter="pillow_bilinear", crop_offset="floor")


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("EfficientNetImageProcessor", {"resample": 0}, "resizes with NEAREST"),
        ("ZoeDepthImageProcessor", {}, "the step 'do_pad'"),
        ("DonutImageProcessor", {}, "the step 'do_thumbnail'"),
        ("GLPNImageProcessor", {}, "no size"),
        ("ViTImageProcessor", {"do_resize": False}, "no size"),
        ("DeiTImageProcessor", {"size": {"height": 300, "width": 400}}, "crops after resizing to"),
    ],
)
def test_a_step_that_no_recipe_has_is_named(name, settings, cause):
    with pytest.raises(Refusal, match=cause):
        preparation_for(getattr(hf, name)(**settings), None, has_mask=False)


def test_without_a_processor_a_recipe_is_needed(folder, tmp_path):
    (folder / "preprocessor_config.json").unlink()
    with pytest.raises(Refusal, match=r"has no preprocessor_config\.json"):
        load(folder)
    model = load_transformers(str(folder), has_recipe=True).model
    with pytest.raises(assay.InvalidError, match="give --size"):
        assay.export(model, None, tmp_path / "a.onnx", recipe="imagenet")
    assert assay.export(model, None, tmp_path / "a.onnx", recipe="imagenet", size=224, opset=17)


# Files


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"architectures": ["BertModel"]}, "cannot decode a BertModel: it takes no picture"),
        ({"architectures": ["Mask2FormerForUniversalSegmentation"]}, "no recipe describes its task"),
        ({"architectures": ["VisionEncoderDecoderModel"]}, "no recipe describes its task"),
        ({"architectures": ["OwlViTForObjectDetection"]}, "it needs text"),
        ({"architectures": ["NextYearsModel"]}, "NextYearsModel, which transformers .* lacks"),
        ({"architectures": None}, "names no `architectures`"),
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "is quantised"),
        ({"hidden_sizes": [8, 8, 8, 32]}, "must fit its config.json"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(folder, changes, cause):
    edit_config(folder, **changes)
    with pytest.raises(Refusal, match=cause):
        load(folder)


def test_missing_weights_are_never_made_up(folder):
    state = load_file(folder / "model.safetensors")
    del state["classifier.1.weight"]
    save_file(state, folder / "model.safetensors")
    with pytest.raises(Refusal, match=r"lack 'classifier\.1\.weight'"):
        load(folder)
    (folder / "model.safetensors").unlink()
    with pytest.raises(Refusal, match=r"neither model\.safetensors nor"):
        load(folder)


def test_the_models_own_code_is_never_run(folder, tmp_path):
    (folder / "own.py").write_text(f"import os\nos.mkdir({str(tmp_path / 'ran')!r})\n")
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Net", "AutoImageProcessor": "own.Processor"}
    edit_config(folder, auto_map=own, attn_implementation="someone/kernel")
    assert type(load(folder).model) is hf.ResNetForImageClassification
    edit_config(folder, architectures=["Net"], model_type="own")
    with pytest.raises(Refusal, match="its own code, which Assay never runs"):
        load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_pickle_may_hold_only_tensors(folder, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    state = load_file(folder / "model.safetensors")
    torch.save(state, folder / "pytorch_model.bin")
    (folder / "model.safetensors").rename(tmp_path / "moved")
    assert torch.equal(load(folder).model.classifier[1].weight, state["classifier.1.weight"])
    torch.save({"model": Code()}, folder / "pytorch_model.bin")
    with pytest.raises(Refusal, match="nothing but tensors"):
        load(folder)
    assert not (tmp_path / "ran").exists()


def test_missing_transformers_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingPackage, match="pip install transformers"):
        load(folder)


# The hub


@pytest.fixture
def stand_in_hub(monkeypatch, tmp_path):
    """Answers every request with its `status`, and with `code` as the hub's X-Error-Code."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(server.status)
            self.send_header("X-Error-Code", server.code)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (404, "RepoNotFound", "the hub has no model 'some/one'"),
        (404, "RevisionNotFound", "has no revision 'v2'"),
        (403, "GatedRepo", "is gated"),
    ],
)
def test_the_hubs_refusal_is_explained(stand_in_hub, status, code, cause):
    stand_in_hub.status, stand_in_hub.code = status, code
    with pytest.raises(Refusal, match=cause):
        hub.fetch_settings("hf:some/one@v2")


def test_a_hub_out_of_reach_is_told_from_a_wrong_name(stand_in_hub, monkeypatch):
    stand_in_hub.shutdown()
    stand_in_hub.server_close()
    with pytest.raises(Unavailable, match=r"cannot download 'some/one' .*refused"):
        hub.fetch_settings("hf:some/one")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match="HF_HUB_OFFLINE"):
        hub.fetch_settings("hf:some/one")


@pytest.mark.parametrize("source", ["hf:", "hf:a/b/c", "hf:a/b@", "hf:./folder"])
def test_a_malformed_name_is_refused(source):
    with pytest.raises(Refusal, match="must be hf:OWNER/NAME"):
        hub.fetch_settings(source)
