"""Campaign files: what to run."""
