"""Chooses a fix for a steered prompt, and confirms it on cases that had no part in the choice."""
