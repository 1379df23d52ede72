"""The results folder, which is the source of truth."""
