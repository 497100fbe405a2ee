"""Turns a study into the prompts to send and the cells that their replies belong to."""
