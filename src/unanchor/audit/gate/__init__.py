"""Turns the replies to a number's probes into figures and a verdict."""
