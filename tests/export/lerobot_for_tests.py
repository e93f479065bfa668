"""Tiny policies and data sets, made and saved by LeRobot itself."""

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.datasets import LeRobotDataset
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors

STATE, WORLD = "observation.state", "observation.environment_state"
TOP, WRIST = "observation.images.top", "observation.images.wrist"
HEIGHT, WIDTH, JOINTS = 48, 64, 3
KINDS = {STATE: FeatureType.STATE, WORLD: FeatureType.ENV, TOP: FeatureType.VISUAL, WRIST: FeatureType.VISUAL}
SHAPES = {STATE: (JOINTS,), WORLD: (2,), TOP: (3, HEIGHT, WIDTH), WRIST: (3, HEIGHT, WIDTH)}
SMALL = {
    "act": {
        "chunk_size": 12,
        "n_action_steps": 7,
        "dim_model": 32,
        "n_heads": 2,
        "dim_feedforward": 32,
        "n_encoder_layers": 1,
        "n_vae_encoder_layers": 1,
    },
    "diffusion": {
        "horizon": 8,
        "n_action_steps": 5,
        "down_dims": (16, 32),
        "n_groups": 2,
        "diffusion_step_embed_dim": 16,
        "spatial_softmax_num_keypoints": 4,
        "num_inference_steps": 5,
    },
}
STILL = 1.5  # The last joint never moves.


def _statistics(low, high):
    low, high = torch.tensor(low), torch.tensor(high)
    spread = high - low
    return {"min": low, "max": high, "mean": low + 0.4 * spread, "std": spread / 3} | {
        "q01": low + spread / 8,
        "q99": high - spread / 16,
    }


STATISTICS = {
    STATE: _statistics([-2.0, 10.0, STILL], [1.0, 14.0, STILL]),
    WORLD: _statistics([-1.0, -1.0], [2.0, 1.0]),
    TOP: _statistics([[[0.0]], [[0.1]], [[0.2]]], [[[1.0]], [[0.9]], [[0.8]]]),
    WRIST: _statistics([[[0.2]], [[0.0]], [[0.1]]], [[[0.9]], [[1.0]], [[0.7]]]),
    "action": _statistics([-1.0, 2.0, STILL], [3.0, 5.0, STILL]),
}


def save_policy(folder, kind, features, renamed=None, **settings):
    """Returns the policy and its two processors."""
    torch.manual_seed(0)
    config = make_policy_config(
        kind,
        input_features={name: PolicyFeature(KINDS[name], SHAPES[name]) for name in features},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (JOINTS,))},
        device="cpu",
        pretrained_backbone_weights=None,
        **SMALL[kind] | settings,
    )
    policy = get_policy_class(kind)(config).eval()
    before, after = make_pre_post_processors(config, dataset_stats=STATISTICS)
    before.steps[0].rename_map = renamed or {}
    # As a trained policy's file has it. The export must not download them.
    config.pretrained_backbone_weights = "ResNet18_Weights.IMAGENET1K_V1"
    for part in (policy, before, after):
        part.save_pretrained(folder)
    return policy, before, after


def observe(random, features):
    """Returns what a robot sees at one step: raw values, and RGB frames."""
    coarse = random.integers(0, 256, (2, HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    top, wrist = coarse.repeat(8, 1).repeat(8, 2)
    state = np.float32([random.uniform(-2, 1), random.uniform(10, 14), STILL])
    seen = {STATE: state, WORLD: np.float32(random.uniform(-1, 1, 2)), TOP: top, WRIST: wrist}
    return {name: seen[name] for name in features}


def as_batch(seen):
    tensors = {name: torch.from_numpy(value) for name, value in seen.items()}
    return {name: one.permute(2, 0, 1) / 255 if one.ndim == 3 else one for name, one in tensors.items()}


def save_data_set(folder, lengths):
    """One camera is stored as video, and the other as pictures."""
    picture = {"shape": (HEIGHT, WIDTH, 3), "names": ["height", "width", "channels"]}
    joints = {"dtype": "float32", "shape": (JOINTS,), "names": ["pan.pos", "lift.pos", "grip.pos"]}
    features = {
        STATE: joints,
        WORLD: {"dtype": "float32", "shape": (2,), "names": None},
        TOP: picture | {"dtype": "video"},
        WRIST: picture | {"dtype": "image"},
        "action": joints,
    }
    writer = LeRobotDataset.create(
        "tests/tiny", 30, features, folder, video_backend="pyav", encoder_threads=1
    )
    random = np.random.default_rng(1)
    for length in lengths:
        for _ in range(length):
            action = np.float32([random.uniform(-1, 3), random.uniform(2, 5), STILL])
            writer.add_frame(observe(random, KINDS) | {"action": action, "task": "reach"})
        writer.save_episode()
    writer.finalize()
