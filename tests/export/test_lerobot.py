"""LeRobot's saved policies and data sets, against LeRobot itself."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import assay
import numpy as np
import onnx
import pytest
import torch
from assay_export import episodes
from assay_export.draft import write_draft
from assay_export.errors import Refusal
from assay_export.job import Job
from assay_export.lerobot_data_set import DataSet, Episode
from assay_export.load_lerobot import is_lerobot_policy, load_lerobot
from filelock import FileLock
from lerobot.configs import NormalizationMode
from lerobot.datasets import LeRobotDataset
from lerobot_for_tests import JOINTS, STATE, TOP, WORLD, WRIST, as_batch, observe, save_data_set, save_policy
from PIL import Image
from safetensors.torch import load_file, save_file

LENGTHS = [9, 6, 12]
CAMERAS_AND_STATE = [STATE, TOP, WRIST]
PYTHON = ("--python", sys.executable)


@pytest.fixture(scope="module")
def cli(program):
    def run(*words, status=0):
        done = subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def made_once(tmp_path_factory, worker_id):
    """Returns a function that makes a file or a folder, unless another worker of pytest has."""
    root = tmp_path_factory.getbasetemp()
    root = root if worker_id == "master" else root.parent

    def find(name, make):
        with FileLock(root / f"{name}.lock"):
            if not (root / name).exists():
                make(root / name)
        return root / name

    return find


@pytest.fixture(scope="module")
def data_set(made_once):
    return made_once("lerobot-data", lambda folder: save_data_set(folder, LENGTHS))


@pytest.fixture(scope="module")
def act(tmp_path_factory):
    folder = tmp_path_factory.mktemp("act")
    return folder, save_policy(folder, "act", CAMERAS_AND_STATE)


@pytest.fixture(scope="module")
def act_engine(made_once, cli, act, data_set):
    def build(engine):
        flags = ["--samples", data_set, "--backend", "cpu", "--threads", 1, "--require", "source_parity"]
        cli("build", act[0], "-o", engine, *flags, *PYTHON)

    return made_once("lerobot-act.assay", build)


@pytest.fixture
def small(tmp_path):
    save_policy(tmp_path / "policy", "act", [STATE, WORLD])
    return tmp_path / "policy"


def engine_of(folder):
    """Exports in this process, which has imported LeRobot already."""
    draft = folder / "draft"
    draft.mkdir()
    write_draft(Job(load_lerobot(str(folder))), draft / "a.onnx")
    assay.build(draft / "a.onnx", folder / "a.assay", recipe=draft / "recipe.toml", backend="cpu", threads=1)
    return folder / "a.assay"


def select_action(made, seen):
    policy, before, after = made
    return after(policy.select_action(before(as_batch(seen))))[0].numpy()


def assert_200_steps_equal(engine, made, features, renamed=None):
    """The second episode starts in the middle of a chunk."""
    ours, config = assay.Policy(engine, threads=1), made[0].config
    random, found, expected = np.random.default_rng(0), [], []
    for step in range(200):
        if step in (0, 123):
            made[0].reset()
            ours.reset()
        seen = {(renamed or {}).get(name, name): value for name, value in observe(random, features).items()}
        torch.manual_seed(step)
        expected.append(select_action(made, seen))
        if config.type == "diffusion":  # The same draws, in LeRobot's order.
            torch.manual_seed(step)
            count = made[0].diffusion.num_inference_steps if config.noise_scheduler_type == "DDPM" else 1
            seen["noise"] = torch.cat([torch.randn(1, config.horizon, JOINTS) for _ in range(count)]).numpy()
        found.append(ours.step(seen, color="rgb").copy())
    print(f"largest difference: {np.abs(np.subtract(found, expected)).max():.1e}")
    assert np.std(expected, axis=0)[:2].min() > 0.02
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)


def test_act_equals_select_action(act, act_engine):
    assert_200_steps_equal(act_engine, act[1], CAMERAS_AND_STATE)


def test_act_with_ensembling_quantiles_and_a_renamed_camera_equals_select_action(tmp_path):
    modes = {"STATE": "QUANTILES", "VISUAL": "MIN_MAX", "ACTION": "QUANTILES"}
    made = save_policy(
        tmp_path,
        "act",
        [STATE, WORLD, TOP],
        renamed={"observation.images.front": TOP},
        normalization_mapping={kind: NormalizationMode(mode) for kind, mode in modes.items()},
        temporal_ensemble_coeff=0.2,
        n_action_steps=1,
    )
    assert_200_steps_equal(engine_of(tmp_path), made, [STATE, WORLD, TOP], {TOP: "observation.images.front"})


def test_ddpm_with_resized_cameras_equals_select_action(tmp_path, cli):
    settings = {"resize_shape": (40, 44), "crop_ratio": 0.9, "use_separate_rgb_encoder_per_camera": False}
    made = save_policy(tmp_path / "pretrained_model", "diffusion", CAMERAS_AND_STATE, **settings)
    cli("export", tmp_path, "-o", tmp_path / "a.onnx", "--threads", 1, *PYTHON)
    assay.build(
        tmp_path / "a.onnx", tmp_path / "a.assay", backend="cpu", threads=1, require=["source_parity"]
    )
    assert_200_steps_equal(tmp_path / "a.assay", made, CAMERAS_AND_STATE)

    # Without the caller's noise, it draws its own.
    seen = observe(np.random.default_rng(0), CAMERAS_AND_STATE)
    assert np.isfinite(assay.Policy(tmp_path / "a.assay", threads=1).step(seen, color="rgb")).all()


def test_ddim_equals_select_action_and_stores_its_weights_once(tmp_path):
    settings = {"noise_scheduler_type": "DDIM", "num_inference_steps": 7, "n_obs_steps": 3}
    made = save_policy(tmp_path, "diffusion", [STATE, WORLD], **settings)
    assert_200_steps_equal(engine_of(tmp_path), made, [STATE, WORLD])
    stored = sum(np.prod(one.dims) for one in onnx.load(tmp_path / "draft/a.onnx").graph.initializer)
    assert stored < 1.1 * sum(one.numel() for one in made[0].parameters())


def test_a_policy_that_predicts_the_sample_and_never_clips_equals_select_action(tmp_path):
    settings = {"prediction_type": "sample", "clip_sample": False, "num_inference_steps": 3, "n_obs_steps": 1}
    made = save_policy(tmp_path, "diffusion", [STATE, WORLD], noise_scheduler_type="DDIM", **settings)
    assert_200_steps_equal(engine_of(tmp_path), made, [STATE, WORLD])


def test_a_recipe_that_drops_the_statistics_says_so(small, cli, tmp_path):
    (tmp_path / "limits.toml").write_text('task = "policy"\noutput = {low = -10, high = 10}')
    done = cli("build", small, "-o", tmp_path / "a.assay", "--recipe", tmp_path / "limits.toml", *PYTHON)
    assert "the action's mean and std" in done.stdout


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def configure(**settings):
    return lambda folder: edit_json(folder / "config.json", lambda config: config.update(settings))


def remove(pattern):
    return lambda folder: next(folder.glob(pattern)).unlink()


def add_step(folder):
    edit_json(folder / "policy_preprocessor.json", lambda saved: saved["steps"].append({"class": "my.Step"}))


def spoil_statistics(folder):
    path = next(folder.glob("policy_preprocessor*.safetensors"))
    save_file(load_file(path) | {f"{STATE}.std": torch.full([JOINTS], torch.nan)}, path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (configure(type="smolvla"), "type 'smolvla', and only 'act', 'diffusion'"),
        (configure(use_peft=True), "PEFT adapter"),
        (configure(n_encoder_layers=2), "do not fit its config.json: they lack 'model.encoder.layers.1"),
        (configure(chunk_size=13), "another shape for"),
        (configure(n_action_steps=99), "cannot make a policy.*upper bound"),
        (remove("config.json"), "has no config.json"),
        (remove("model.safetensors"), "pickles are never loaded"),
        (remove("policy_preprocessor.json"), "normalisation is unknown"),
        (remove("policy_postprocessor*.safetensors"), "cannot read the statistics"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"1234"), "cut short or damaged"),
        (add_step, "'my.Step', but a recipe can express only"),
        (spoil_statistics, "'observation.state.std'.*must be 3 finite numbers"),
    ],
)
def test_a_broken_policy_is_refused_with_the_cause(small, damage, cause):
    damage(small)
    assert is_lerobot_policy(str(small))
    with pytest.raises(Refusal, match=cause):
        engine_of(small)


def test_a_policy_trained_compiled_on_a_gpu_and_saved_in_shards_loads(small):
    state = load_file(small / "model.safetensors")
    (small / "model.safetensors").unlink()
    for shard in (0, 1):
        part = {key.replace(".", "._orig_mod.", 1): state[key] for key in list(state)[shard::2]}
        save_file(part, small / f"model-0000{shard + 1}-of-00002.safetensors")
    configure(device="cuda", use_amp=True)(small)
    torch.testing.assert_close(dict(load_lerobot(str(small)).policy.state_dict()), state, atol=0, rtol=0)


def test_a_name_on_the_hub_fetches_only_settings_weights_and_statistics(small, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    cache.mkdir()
    (small / "optimizer.pt").touch()

    def download(_name, allow_patterns, **_):
        for path in (path for pattern in allow_patterns for path in small.glob(pattern)):
            shutil.copy(path, cache)
        return cache

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert is_lerobot_policy("hf:some/policy")
    assert f"{STATE}.mean" in load_lerobot("hf:some/policy").processors.inputs.statistics
    assert not (cache / "optimizer.pt").exists()


def recorded_steps(data_set):
    """Yields each step as LeRobot's own reader gives it."""
    reader = LeRobotDataset("tests/tiny", data_set, video_backend="pyav")
    for index in range(len(reader)):
        row = reader[index]
        frames = {name: (row[name] * 255).round().byte().permute(1, 2, 0).numpy() for name in (TOP, WRIST)}
        yield int(row["frame_index"]), frames | {STATE: row[STATE].numpy()}, row["action"].numpy()


def test_run_and_eval_replay_each_episode_as_lerobot_does(cli, act, act_engine, data_set, tmp_path):
    expected, errors = [], []
    for step, seen, recorded in recorded_steps(data_set):
        if step == 0:
            act[1][0].reset()
        expected.append(select_action(act[1], seen))
        errors.append(np.abs(expected[-1] - recorded))
    numbers = np.repeat(range(len(LENGTHS)), LENGTHS)

    printed = cli("run", act_engine, data_set, "-o", tmp_path / "a.npz", "--json", *PYTHON).stdout
    lines, written = [json.loads(line) for line in printed.splitlines()], np.load(tmp_path / "a.npz")
    np.testing.assert_allclose(written["actions"], expected, atol=1e-3, rtol=0)
    assert written["episode_index"].tolist() == numbers.tolist()
    assert [line["input"] for line in lines] == [f"{data_set}/episode_{number:06d}" for number in numbers]
    np.testing.assert_allclose([line["difference"] for line in lines], np.max(errors, axis=1), atol=1e-3)

    report = json.loads(cli("eval", act_engine, data_set, "--json", *PYTHON).stdout)
    assert (report["samples"], report["settings"].split(";")[0]) == (sum(LENGTHS), "3 episodes")
    assert report["metrics"]["error"] == pytest.approx(np.mean(errors), abs=1e-3)
    worst = np.mean(errors, axis=1).argmax()
    assert f"{lines[worst]['input']}, step {lines[worst]['step']}" in str(report["worst_samples"][0])


def test_the_program_passes_on_why_a_data_set_does_not_fit(cli, act_engine, data_set, tmp_path):
    other = shutil.copytree(data_set, tmp_path / "other")
    edit_json(other / "meta/info.json", lambda info: info["features"].pop(WRIST))
    for words in (["run", act_engine], ["eval", act_engine], ["verify", act_engine, "--samples"]):
        assert f"needs the camera '{WRIST}'" in cli(*words, other, *PYTHON, status=2).stderr
    assert "only input" in cli("run", act_engine, data_set, data_set, status=2).stderr


def test_samples_are_excerpts_from_all_over_the_data_set(data_set, tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "MOST_STEPS", 8)
    monkeypatch.setattr(episodes, "_SHORTEST_EXCERPT", 4)
    episodes.write_samples(DataSet(data_set, [TOP, WRIST], [STATE]), tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["episode_000000", "episode_000002"]
    last, steps = tmp_path / "episode_000002", list(recorded_steps(data_set))[-4:]
    for camera in (TOP, WRIST):
        frames = [np.asarray(Image.open(path)) for path in sorted((last / camera).iterdir())]
        np.testing.assert_array_equal(frames, [seen[camera] for _, seen, _ in steps])
    np.testing.assert_array_equal(np.load(last / "observations.npz")[STATE], [one[1][STATE] for one in steps])
    actions = np.loadtxt(last / "actions.csv", np.float32, delimiter=",")
    np.testing.assert_array_equal(actions, [action for _, _, action in steps])


@pytest.mark.parametrize("bytes_of_step", [24, 2 * 480 * 640 * 3, 4 * 2160 * 3840 * 3])
def test_samples_of_a_huge_data_set_are_bounded(bytes_of_step):
    listed = [Episode(index, 3000, Path(), {}) for index in range(10_000)]
    steps = sum(len(steps) for _, steps in episodes.choose_excerpts(listed, bytes_of_step))
    assert 0 < steps <= episodes.MOST_STEPS
    assert steps * bytes_of_step <= episodes.MOST_BYTES


def test_format_2_gives_the_same_episode(data_set, tmp_path):
    old = shutil.copytree(data_set, tmp_path / "old")
    shutil.rmtree(old / "meta/episodes")
    (old / "meta/episodes.jsonl").write_text(json.dumps({"episode_index": 0, "length": LENGTHS[0]}) + "\n")
    for path in list(old.rglob("file-000.*")):
        path.rename(path.with_stem("episode_000000"))
    name = "chunk-{episode_chunk:03d}/episode_{episode_index:06d}"
    paths = {"data_path": f"data/{name}.parquet", "video_path": f"videos/{{video_key}}/{name}.mp4"}
    edit_json(old / "meta/info.json", lambda info: info.update(paths, codebase_version="v2.1"))
    for folder in (old, data_set):
        episodes.write_samples(DataSet(folder, [TOP], []), tmp_path / f"from-{folder.name}")
    own, other = (tmp_path / f"from-{folder.name}/episode_000000" for folder in (old, data_set))
    for file in ("actions.csv", f"{TOP}/000008.ppm"):
        assert (own / file).read_bytes() == (other / file).read_bytes()


def describe(**settings):
    return lambda folder: edit_json(folder / "meta/info.json", lambda info: info.update(settings))


def cut(pattern):
    return lambda folder: (path := next(folder.glob(pattern))).write_bytes(path.read_bytes()[:900])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (describe(codebase_version="v1.6"), "format v1.6"),
        (describe(data_path="../other.parquet"), "outside the data set"),
        (remove("meta/episodes/*/*.parquet"), "lists no episodes"),
        (remove("videos/*/*/*.mp4"), "cannot read episode 0 from"),
        (cut("videos/*/*/*.mp4"), "cannot read episode 0 from"),
        (cut("data/*/*.parquet"), "cannot read 'action' from"),
    ],
)
def test_a_broken_data_set_is_refused_with_the_cause(data_set, tmp_path, damage, cause):
    broken = shutil.copytree(data_set, tmp_path / "broken")
    damage(broken)
    with pytest.raises(Refusal, match=re.escape(cause)):
        episodes.write_samples(DataSet(broken, [TOP], [STATE]), tmp_path / "episodes")
