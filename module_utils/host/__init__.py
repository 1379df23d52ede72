"""The host itself: its programs, packages and settings, and what ssdlab keeps on it."""
