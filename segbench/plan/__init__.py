"""From what a user asks for to a method's identity."""
