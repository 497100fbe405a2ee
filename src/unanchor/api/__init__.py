"""What library users call. The package's top level exports all of it that is public."""
