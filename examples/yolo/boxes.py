#!/usr/bin/env python3
"""Print the boxes that a detector finds in a picture: boxes.py ENGINE PICTURE"""

import sys

import assay

if len(sys.argv) != 3:
    sys.exit(__doc__)
for box in assay.Engine(sys.argv[1])(sys.argv[2]).boxes:
    print(f"{box.label} {box.score:g} at {box.xyxy[0]:g},{box.xyxy[1]:g}")
