"""Pictures. They hold no mathematics of their own."""
