"""Tries strategies on the user's prompt, and hands over the one that works."""
