"""Walks a robot for ten seconds in MuJoCo, and draws it from the side. README.md says where the files are."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import assay
from PIL import Image, ImageDraw
from robots import HERTZ, ROBOTS, SECONDS, simulate

PIXELS_A_METRE, HEIGHT = 170, 215
SOURCES = {
    "g1": "Unitree publishes the policy and the scene at https://github.com/unitreerobotics/unitree_rl_gym, "
    "as deploy/pre_train/g1/motion.pt and resources/robots/g1_description/scene.xml",
    "go1": "The policy and the scene are at https://github.com/ttktjmt/mjswan, as himloco.onnx and go1.xml "
    "in examples/demo/assets/unitree_go1",
}


def draw_robot(canvas: ImageDraw.ImageDraw, data: Any) -> None:
    """A line from each body to its parent, and to each of its shapes. The left side is orange."""
    model = data.model

    def point(position: Any) -> tuple[float, float]:
        return (position[0] + 0.4) * PIXELS_A_METRE, HEIGHT - 12 - position[2] * PIXELS_A_METRE

    ends = [(model.body_parentid[body], data.xpos[body]) for body in range(2, model.nbody)]
    ends += zip(model.geom_bodyid, data.geom_xpos, strict=True)
    for body, end in sorted(ends, key=lambda pair: -pair[1][1]):
        if body > 0:
            color = "darkorange" if end[1] > data.xpos[1][1] + 0.02 else "steelblue"
            canvas.line([point(data.xpos[body]), point(end)], color, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", choices=ROBOTS)
    parser.add_argument("policy", type=Path, nargs="?", help="an ONNX or a TorchScript file")
    parser.add_argument("scene", type=Path, nargs="?", help="MuJoCo's XML file")
    parser.add_argument("--picture", type=Path, help="a PNG file to draw the walk in")
    arguments = parser.parse_args()
    if not all(path and path.is_file() for path in (arguments.policy, arguments.scene)):
        sys.exit(f"Give the files of the policy and of the scene. {SOURCES[arguments.robot]}.")

    with tempfile.TemporaryDirectory() as folder:
        engine = Path(folder, "policy.assay")
        recipe = Path(__file__).with_name(f"{arguments.robot}.toml")
        # TorchScript does not say what it takes.
        inputs = {"obs": (1, 47)} if arguments.policy.suffix == ".pt" else {}
        assay.build(arguments.policy, engine, recipe=recipe, backend="cpu", inputs=inputs)
        policy = assay.Policy(engine)

    picture = Image.new("RGB", (6 * PIXELS_A_METRE, HEIGHT), "white")
    canvas = ImageDraw.Draw(picture)
    canvas.line([(0, HEIGHT - 10), (picture.width, HEIGHT - 10)], "gray", 2)
    steps, metres = 0, 0.0
    for steps, data in enumerate(simulate(ROBOTS[arguments.robot], arguments.scene, policy.step), 1):
        metres = data.qpos[0]
        if steps % 70 == 5:
            draw_robot(canvas, data)
    if arguments.picture:
        picture.save(arguments.picture)
    if steps < SECONDS * HERTZ:
        sys.exit(f"It fell after {steps / HERTZ:.1f} s.")
    print(f"It walked {metres:.2f} m in {SECONDS} s.")


if __name__ == "__main__":
    main()
