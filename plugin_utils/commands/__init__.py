"""What each command of `ssdlab` does. Each imports what it needs, since some libraries take a second to load."""
