"""Stored replies as frames of trials, with their answers read."""
