"""Where methods run: sandboxes, their guards, and the back ends."""
