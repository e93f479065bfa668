"""A module that keeps its state in buffers is exported with that state as inputs and outputs."""

import copy
import sys

import assay
import numpy as np
import onnx
import pytest
import torch
from torch import nn

OBSERVATION = {"obs": torch.rand(1, 5)}


class Remembering(nn.Module):
    """Writes one state in place, and replaces the other. `calls` and `last` are written, but never matter."""

    def __init__(self):
        super().__init__()
        self.memory, self.actor = nn.LSTM(5, 8), nn.Linear(8, 3)
        for name in ("h", "c", "last"):
            self.register_buffer(name, torch.zeros(1, 1, 8))
        self.register_buffer("calls", torch.ones(1))

    def forward(self, obs):
        features, (h, c) = self.memory(obs.unsqueeze(0), (self.h, self.c))
        self.h[:] = h
        self.c = c
        self.last.copy_(features)
        self.calls.add_(1)
        return self.actor(features.squeeze(0))


class Filter(nn.Module):
    """Its state is a plain attribute, and is also its result."""

    def __init__(self, start=0.0):
        super().__init__()
        self.smooth = torch.full((1, 5), start)

    def forward(self, obs):
        self.smooth = 0.5 * self.smooth + obs
        return self.smooth


class Delaying(nn.Module):
    """`newer` reaches the result only through `older`."""

    def __init__(self):
        super().__init__()
        self.register_buffer("newer", torch.zeros(1, 5))
        self.register_buffer("older", torch.zeros(1, 5))

    def forward(self, obs):
        result = obs - self.older
        self.older, self.newer = self.newer, 2 * obs
        return result


def interface(path):
    graph = onnx.load(path).graph
    return [value.name for value in graph.input], [value.name for value in graph.output]


def assert_steps_alike(engine, model, size):
    policy = assay.Policy(engine)
    for obs in torch.randn(40, 1, size, generator=torch.Generator().manual_seed(0)):
        with torch.no_grad():
            np.testing.assert_allclose(policy.step({"obs": obs[0].numpy()}), model(obs)[0], atol=1e-4)


def export_and_step(model, path, **options):
    assay.export(model, OBSERVATION, path, recipe={"task": "policy"}, **options)
    assay.build(path, path.with_suffix(".assay"), backend="cpu")
    assert_steps_alike(path.with_suffix(".assay"), model, 5)


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.onnx"


@pytest.mark.parametrize(("is_script", "opset"), [(False, 17), (False, 18), (True, None)])
def test_the_state_becomes_inputs_and_outputs_that_a_policy_carries(path, is_script, opset):
    export_and_step(torch.jit.script(Remembering()) if is_script else Remembering(), path, opset=opset)
    assert interface(path) == (["obs", "h_in", "c_in"], ["output", "h_out", "c_out"])
    # `h[:] = ...` must not become an operator that only ONNX Runtime has.
    assert "ScatterND" not in {node.op_type for node in onnx.load(path).graph.node}


@pytest.mark.parametrize("opset", [17, 18])
@pytest.mark.parametrize(("kind", "states"), [(Filter, ["0_smooth"]), (Delaying, ["0_newer", "0_older"])])
def test_state_in_a_submodule_takes_its_path_as_its_name(path, opset, kind, states):
    export_and_step(nn.Sequential(kind()), path, opset=opset)
    assert interface(path)[0][1:] == [f"{name}_in" for name in states]


@pytest.mark.parametrize("is_script", [False, True])
def test_the_caller_s_buffers_stay_as_they_were_even_if_it_is_refused(path, is_script):
    model = torch.jit.script(Remembering()) if is_script else Remembering()
    tensors, values = dict(model.named_buffers()), copy.deepcopy(model.state_dict())
    assay.export(model, OBSERVATION, path, opset=17)
    values["h"] += 1
    model.h += 1
    with pytest.raises(assay.InvalidError, match="state in 'h', which is not zero"):
        assay.export(model, OBSERVATION, path, opset=17)
    for name, tensor in model.named_buffers():
        assert tensor.data_ptr() == tensors[name].data_ptr()
        assert torch.equal(tensor, values[name])


def test_a_cache_is_no_state_and_the_batch_stays_dynamic(path):
    class Caching(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("ramp", None)

        def forward(self, obs):
            if self.ramp is None:
                self.ramp = torch.arange(5.0)
            return obs * self.ramp

    model = Caching()
    assay.export(model, OBSERVATION, path, opset=17)
    assert interface(path) == (["obs"], ["output"])
    assert onnx.load(path).graph.input[0].type.tensor_type.shape.dim[0].dim_param
    assert model.ramp is None


class Stepping(nn.Module):
    """Runs `step` on itself and the observation."""

    def __init__(self, step):
        super().__init__()
        self.step, self.is_ready, self.filled = step, False, set()
        self.register_buffer("t", torch.zeros(1))
        self.register_buffer("seen", torch.zeros(1, dtype=torch.bool))
        self.register_buffer("held", torch.zeros(1, 5))

    def forward(self, obs):
        return self.step(self, obs)


def ramp(self, obs):
    self.t += 1
    return obs * torch.clamp((self.t - 20) / 10, 0.2, 1.0)


def late_pulse(self, obs):
    self.t += 1
    return torch.where(self.t == 5000, -obs, obs)


def latch(self, obs):
    self.held[:] = torch.where(self.seen, self.held, obs)
    self.seen[:] = True
    return obs - self.held


def decimate(self, obs):
    self.held[:] = torch.where(self.t % 10 == 0, obs, self.held)
    self.t += 1
    return obs + self.held


@pytest.mark.parametrize("opset", [17, 18])
@pytest.mark.parametrize(
    ("step", "states"),
    [(ramp, ["t"]), (late_pulse, ["t"]), (latch, ["seen", "held"]), (decimate, ["t", "held"])],
)
def test_state_that_shows_only_at_some_steps_is_carried(path, opset, step, states):
    export_and_step(Stepping(step), path, opset=opset)
    assert interface(path)[0][1:] == [f"{name}_in" for name in states]


def cache_with_flag(self, obs):
    if not self.is_ready:
        self.held += 2
        self.is_ready = True
    self.t += 1
    return obs * self.held


def cache_with_key(self, obs):
    if "held" not in self.filled:
        self.held += 2
        self.filled.add("held")
    return obs * self.held


def scratch(self, obs):
    self.held.copy_(obs.new_ones(1, 5))
    return obs * self.held


@pytest.mark.parametrize("step", [cache_with_flag, cache_with_key, scratch])
def test_a_buffer_that_carries_nothing_between_steps_is_no_state(path, step):
    assay.export(Stepping(step), OBSERVATION, path)
    assert interface(path) == (["obs"], ["output"])


def latch_in_python(self, obs):
    if not self.is_ready:
        self.held, self.is_ready = obs, True
    return obs - self.held


def pulse_in_python(self, obs):
    self.t += 1
    return -obs if self.t == 4 else obs


def threshold_in_python(self, obs):
    self.t += 1
    return -obs if self.t > 5000 else obs


class Lazy(Delaying):
    def __init__(self):
        super().__init__()
        self.older = None

    def forward(self, obs):
        if self.older is None:
            self.older = obs
        return super().forward(obs)


class Counting(Filter):
    count = 0

    def forward(self, obs):
        self.count += 1
        return super().forward(obs) + self.count


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("smooth", torch.zeros(1, 5))

    def forward(self, obs):
        if obs.sum() > 100:
            self.smooth = 0 * obs
        self.smooth = self.smooth + obs
        return self.smooth


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Filter(start=1.0), "not zero"),
        (Lazy, "'older', which starts as None"),
        (Counting, "remembers more than"),
        (lambda: Stepping(latch_in_python), "with 'held' frozen, step 1 differs"),
        (lambda: Stepping(pulse_in_python), "'t'"),
        (lambda: Stepping(threshold_in_python), "state in 't' and branches on it"),
        (lambda: torch.jit.script(Branching()), "branches on its data"),
    ],
)
def test_state_that_cannot_be_carried_is_refused(path, make, cause):
    with pytest.raises(assay.Error, match=cause):
        assay.export(make(), OBSERVATION, path, opset=17)
    assert not path.exists()


def test_a_saved_program_keeps_its_state(path, assay):
    class InPlace(Delaying):
        def forward(self, obs):
            self.older.mul_(0.5).add_(obs)
            return 2 * self.older

    torch.export.save(torch.export.export(InPlace(), (OBSERVATION["obs"],)), path.with_suffix(".pt2"))
    assay("export", path.with_suffix(".pt2"), "-o", path, "--python", sys.executable)
    assert interface(path) == (["obs", "older_in"], ["output", "older_out"])


def test_unitree_s_torchscript_builds_as_it_is(shared_data, tmp_path, assay):
    source, recipe = shared_data / "policies/g1_lstm/motion.pt", tmp_path / "recipe.toml"
    recipe.write_text('task = "policy"')
    flags = ["--input", "obs=1x47", "--recipe", recipe, "--backend", "cpu", "--python", sys.executable]
    assay("build", source, "-o", tmp_path / "g1.assay", *flags)
    assert_steps_alike(tmp_path / "g1.assay", torch.jit.load(source), 47)
