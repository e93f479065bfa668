"""Where things are in a checkout."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".env"
TOOLS = ENVIRONMENT / "bin"
HEADERS = ROOT / ".env-headers"
AARCH64_LIBRARIES = ROOT / ".env-aarch64"
CROSS = ROOT / ".env-cross"
