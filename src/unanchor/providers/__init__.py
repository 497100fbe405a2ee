"""Messages in, reply out. Retries and storage live in the runner."""
