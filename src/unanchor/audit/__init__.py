"""Finds which numbers in a prompt steer the answer, and gates them. Start at `run.py`."""
