"""What a result came from: digests, libraries, the machine, and all that a method read."""
