"""Effects and summaries, recomputed from the store every time."""
