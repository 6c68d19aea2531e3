"""Drawing from a machine."""
