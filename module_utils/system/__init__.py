"""The host itself: its programs, packages and locks, and the records that ssdlab keeps on it."""
