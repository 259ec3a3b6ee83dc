"""The parts of tools/vm-test."""
