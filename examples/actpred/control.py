#!/usr/bin/env python3
"""A control loop, with a folder of frames for its camera: control.py ENGINE FRAMES"""

import sys

import assay

if len(sys.argv) != 3:
    sys.exit(__doc__)
policy = assay.Policy(sys.argv[1])
for frame in assay.list_pictures(sys.argv[2]):
    print(*policy.step(frame))
