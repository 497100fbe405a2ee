"""Effects and summaries, worked out from the replies every time."""
