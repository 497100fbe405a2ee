"""Scheduling: makes the calls that a plan still needs, and saves each reply as it arrives."""
