"""What a `Fix` does in production. Nothing heavy is imported here."""
