"""The parts of check_gpu.py. They need nothing but the standard library and torch."""
