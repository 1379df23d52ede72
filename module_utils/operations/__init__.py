"""The work that actions have a host do. Each operation is a function from a `Call` to a result."""
