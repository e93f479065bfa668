"""Two robots in MuJoCo, each with motors that pull its joints towards target angles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.floating[Any]]
Controller = Callable[[dict[str, Vector]], Vector]
SECONDS, HERTZ = 10, 50
COMMAND = np.array([0.5, 0, 0])  # Forwards and sideways in metres a second, and the rate of turning.


@dataclass
class Robot:
    """Its lists are in the order of the scene's motors."""

    rest: list[float]
    stiffness: list[float]
    damping: list[float]
    timestep: float
    drop_height: float | None = None  # If set, it starts there, with its joints at rest.
    gait_seconds: float | None = None  # If set, its policy is told the phase of a gait of that length.


ROBOTS = {
    "g1": Robot(
        [-0.1, 0, 0, 0.3, -0.2, 0] * 2,
        [100, 100, 100, 150, 40, 40] * 2,
        [2, 2, 2, 4, 2, 2] * 2,
        timestep=0.002,
        gait_seconds=0.8,
    ),
    "go1": Robot(
        [-0.1, 0.8, -1.5, 0.1, 0.8, -1.5, -0.1, 1, -1.5, 0.1, 1, -1.5],
        [40],
        [1],
        timestep=0.005,
        drop_height=0.35,
    ),
}


def gravity_of(data: Any) -> Vector:
    """The downward unit vector, in the robot's frame."""
    w, x, y, z = data.qpos[3:7]
    return np.array([2 * (w * y - z * x), -2 * (z * y + w * x), 1 - 2 * (w * w + z * z)])


def simulate(robot: Robot, scene: Path, controller: Controller) -> Iterator[Any]:
    """Yields MuJoCo's data after each control step, and ends early if the robot falls."""
    model = mujoco.MjModel.from_xml_path(str(scene))
    model.opt.timestep = robot.timestep
    data = mujoco.MjData(model)
    joints = model.actuator_trnid[:, 0]
    angles, speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
    target: Vector = np.array(robot.rest)
    if robot.drop_height is not None:
        data.qpos[2], data.qpos[angles] = robot.drop_height, target
    for _ in range(SECONDS * HERTZ):
        for _ in range(round(1 / HERTZ / robot.timestep)):
            data.ctrl[:] = robot.stiffness * (target - data.qpos[angles]) - robot.damping * data.qvel[speeds]
            mujoco.mj_step(model, data)
        if gravity_of(data)[2] > -0.5:
            return
        observation = {
            "command": COMMAND,
            "angular_velocity": data.qvel[3:6],
            "gravity": gravity_of(data),
            "joint_angles": data.qpos[angles],
            "joint_speeds": data.qvel[speeds],
        }
        if robot.gait_seconds is not None:
            phase = 2 * np.pi * data.time / robot.gait_seconds
            observation["phase"] = np.array([np.sin(phase), np.cos(phase)])
        target = controller(observation)
        yield data
