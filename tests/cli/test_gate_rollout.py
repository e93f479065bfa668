"""The `rollout` check, and `bench --rate`."""

import numpy as np
import onnx
import pytest
import tiny_controllers as tiny
from support import json_of, lines_of
from tiny_models import node, noise, save

POLICY = 'task = "policy"\n'
WEIGHTS = noise(6, 2) - 0.5


@pytest.mark.parametrize("batch", [1, "batch"])
def test_a_recurrent_policy_is_rolled_out(gate, tmp_path, batch):
    checks = gate.passes(
        tiny.lstm(tmp_path / "m.onnx", batch=batch), recipe=POLICY, check="rollout", backend="auto"
    )
    assert "over 200 steps" in checks["rollout"]["message"]


def test_a_batch_is_refused_for_a_state_that_has_it_second(assay, tmp_path):
    (tmp_path / "r.toml").write_text(POLICY)
    model = tiny.lstm(tmp_path / "m.onnx", batch="batch")
    flags = ["--recipe", tmp_path / "r.toml", "--batch", "1,2,4", "-o", tmp_path / "m.assay"]
    assert "has its batch on the second axis" in assay("build", model, *flags, status=2).stderr


def test_a_frozen_state_is_refused_but_a_window_may_start_from_zeros(gate, tmp_path):
    options = {"recipe": POLICY, "backend": "auto"}
    frozen = tiny.lstm(tmp_path / "m.onnx", is_frozen=True)
    gate.refuses(frozen, check="rollout", naming=["LSTM 'memory'", "no memory"], **options)
    gate.build(frozen, "--allow", "rollout:memory", **options)
    gate.accepts(tiny.lstm(tmp_path / "m.onnx", is_frozen=True, steps=4), **options)


def test_the_published_frozen_policy_is_refused(gate, shared_data):
    model = shared_data / "policies/lstm_state_frozen.onnx"
    gate.refuses(model, recipe=POLICY, backend="auto", check="rollout", naming=["starts from constants"])


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ('inputs.h_in = {feed = "constant", value = 0}', 'set feed = "state"'),
        (
            'inputs = {h_in = {feed = "state", from = "c_out"}, c_in = {feed = "state", from = "h_out"}}',
            "swap",
        ),
    ],
)
def test_a_state_that_is_dropped_or_swapped_is_named(gate, tmp_path, inputs, words):
    recipe = f"{POLICY}{inputs}\n[outputs.action]"
    gate.refuses(
        tiny.lstm(tmp_path / "m.onnx"), recipe=recipe, backend="auto", check="rollout", naming=[words]
    )


def test_a_state_of_another_name_is_pointed_out(gate, tmp_path):
    model = tiny.counter(tmp_path / "m.onnx", ("old", "new"))
    gate.warns(model, recipe=POLICY + "[outputs.action]", check="rollout", naming=["'old'", "'new'"])


def history_episode():
    """Three steps of two values, newest first, from zeros."""
    seen = noise(30, 2)
    padded = np.vstack([np.zeros((2, 2), np.float32), seen])
    whole = np.hstack([padded[2:], padded[1:-1], padded[:-2]])
    return seen, whole, whole @ WEIGHTS


@pytest.mark.parametrize(
    ("keys", "words"),
    [('start = "zeros"', 'order = "newest_first"'), ('order = "newest_first"', 'start = "zeros"')],
)
def test_a_recorded_episode_names_the_history_that_gives_it(gate, tmp_path, keys, words):
    model, (seen, _, actions) = tiny.linear(tmp_path / "m.onnx", WEIGHTS), history_episode()
    recipe = f'{POLICY}[input]\nfeed = "tensor"\nsteps = 3\n{keys}\n'
    (tmp_path / "episode").mkdir()
    np.savez(tmp_path / "episode/seen.npz", obs=seen)
    np.savetxt(tmp_path / "episode/actions.csv", actions, delimiter=",")
    for samples in ({"obs": seen, "actions": actions}, tmp_path / "episode"):
        gate.refuses(model, recipe=recipe, samples=samples, check="rollout", naming=[words])
        gate.passes(model, recipe=recipe + words, samples=samples, check="rollout")


def test_whole_histories_show_their_order(gate, tmp_path):
    model, samples = tiny.linear(tmp_path / "m.onnx", WEIGHTS), {"obs": history_episode()[1]}
    recipe = f'{POLICY}[input]\nfeed = "tensor"\nsteps = 3\n'
    gate.refuses(model, recipe=recipe, samples=samples, check="rollout", naming=["newest_first"])
    gate.accepts(model, recipe=recipe + 'order = "newest_first"', samples=samples)


def test_a_chunks_first_row_is_named(gate, tmp_path):
    seen = noise(20, 2) / 100
    model, samples = tiny.chunks(tmp_path / "m.onnx"), {"obs": seen, "action": 100 * seen + 1}
    gate.refuses(model, recipe=POLICY, samples=samples, check="rollout", naming=["with skip = 1"])
    gate.passes(model, recipe=POLICY + "output.skip = 1", samples=samples, check="rollout")


@pytest.mark.parametrize(
    ("recorded", "keys", "words"),
    [
        (lambda step: (step - step % 4, 1 + step % 4), "", "skip = 1 and execute = 4"),
        (
            lambda step: (step - step % 2 - 2, 2 + step % 2) if step > 1 else (0, step),
            "execute = 2",
            "background = true",
        ),
    ],
)
def test_the_way_that_chunks_were_played_is_named(gate, tmp_path, recorded, keys, words):
    seen = noise(20, 2) / 100
    actions = np.array([100 * seen[at] + row for at, row in map(recorded, range(20))])
    model, samples = tiny.chunks(tmp_path / "m.onnx"), {"obs": seen, "action": actions}
    recipe = f"{POLICY}[output]\n{keys}\n"
    gate.refuses(model, recipe=recipe, samples=samples, check="rollout", naming=[words])
    gate.passes(model, recipe=recipe + words.replace(" and ", "\n"), samples=samples, check="rollout")


def test_a_recording_proves_only_what_it_can(gate, tmp_path):
    seen, model = noise(20, 6), tiny.linear(tmp_path / "m.onnx", WEIGHTS)
    recipe, outputs = POLICY + "output.std = [1000, 3]", seen @ WEIGHTS
    gate.warns(
        model,
        recipe=recipe,
        samples={"obs": seen, "action": outputs},
        check="rollout",
        naming=["own outputs"],
    )
    samples = {"obs": seen, "action": outputs * [1000, 1]}
    gate.refuses(model, recipe=recipe, samples=samples, check="rollout", naming=["scales"])


def test_a_state_that_is_returned_as_it_came_is_refused(gate, tmp_path):
    model = onnx.load(tiny.lstm(tmp_path / "m.onnx"))
    model.graph.node[1].output[2] = "unused"
    model.graph.node.append(node("Identity", ["c_in"], ["c_out"]))
    onnx.save(model, tmp_path / "m.onnx")
    recipe = POLICY + 'inputs.c_in = {feed = "state", from = "c_out"}'
    gate.refuses(tmp_path / "m.onnx", recipe=recipe, check="rollout", naming=["'c_in'", "new state"])


def test_a_recipe_that_drops_the_models_own_says_so(gate, tmp_path):
    model = tiny.linear(tmp_path / "m.onnx", WEIGHTS, {"assay.recipe": POLICY + "output.mean = [1, 2]"})
    gate.warns(model, recipe=POLICY + "output.low = 0", check="recipe", naming=["mean and std", "inspect"])
    gate.accepts(model, recipe=POLICY + "output = {mean = [1, 2], low = 0}")


def test_mjlabs_tracking_export_needs_no_time_step(gate, describe, tmp_path):
    nodes = [
        node("MatMul", ["obs", "weights"], ["actions"]),
        node("Mul", ["time_step", "motion"], ["joint_pos"]),
    ]
    metadata = {
        "joint_names": "a,b",
        "default_joint_pos": "0.1,0.2",
        "action_scale": "0.5",
        "command_names": "motion",
        "observation_names": "command,joint_pos",
    }
    shapes = {"obs": [1, 6], "time_step": [1, 1]}, {"actions": [1, 2], "joint_pos": [1, 2]}
    gate.accepts(
        save(tmp_path / "m.onnx", nodes, *shapes, {"weights": WEIGHTS, "motion": noise(2)}, metadata)
    )
    assert 'feed = "constant"' in describe(gate.engine)["recipe"]


def test_a_demonstration_proves_nothing_and_fails_nothing(gate, tmp_path):
    (tmp_path / "episode").mkdir()
    np.savez(tmp_path / "episode/seen.npz", obs=noise(20, 6))
    np.savetxt(tmp_path / "episode/actions.csv", noise(20, 2, seed=1), delimiter=",")
    model = tiny.linear(tmp_path / "m.onnx", WEIGHTS)
    gate.skips(model, recipe=POLICY, samples=tmp_path / "episode", check="rollout", naming=["demonstration"])


def test_run_carries_the_state_through_an_episode(assay, gate, tmp_path):
    seen = noise(5, 2)
    gate.accepts(tiny.counter(tmp_path / "m.onnx"), recipe=POLICY, samples={"obs": seen})
    steps = lines_of(assay("run", gate.engine, tmp_path / "samples.npz", "--json"))
    np.testing.assert_allclose([step["action"] for step in steps], 2 * seen.cumsum(0), 1e-6)


def test_a_paced_bench_counts_the_steps_that_wait_for_the_model(assay, gate, classifier, tmp_path):
    gate.accepts(tiny.chunks(tmp_path / "m.onnx"), recipe=POLICY + "output.execute = 3")
    report = json_of(assay("bench", gate.engine, "--rate", 500, "--runs", 31, "--json"))
    assert (report["runs"], report["waited_for_model"]) == (31, 10)
    assert report["worst_ms"] >= report["latency_ms"]["p99"]
    assert (
        "missed deadlines" in assay("bench", gate.engine, "--rate", 500, "--runs", 9, "--background").stdout
    )
    assert json_of(assay("bench", classifier, "--rate", 1e6, "--runs", 9, "--json"))["missed_deadlines"] == 8
    assert "only a policy" in assay("bench", classifier, "--rate", 50, "--background", status=2).stderr


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_an_lstm_may_omit_its_first_output(gate, assay, tmp_path, backend, precision):
    model = tiny.lstm(tmp_path / "m.onnx", y="", has_head=True)
    samples = {"obs": noise(64, 3)}
    gate.build(model, "--precision", precision, recipe=POLICY, samples=samples, backend=backend)
    assay("inspect", gate.engine)


def test_keep_float_finds_an_lstm_that_omits_its_first_output(assay, tmp_path):
    model = tiny.lstm(tmp_path / "m.onnx", y="", has_head=True)
    np.savez(tmp_path / "s.npz", obs=noise(64, 3))
    (tmp_path / "r.toml").write_text(POLICY)
    flags = ["--recipe", tmp_path / "r.toml", "--samples", tmp_path / "s.npz", "-o", tmp_path / "m.assay"]
    result = assay("build", model, "--precision", "int8", "--keep-float", "memory", *flags, status=2)
    assert "float anyway" in result.stderr
