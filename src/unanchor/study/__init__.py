"""Measures anchoring on a bank of questions. Start at `run.py`."""
