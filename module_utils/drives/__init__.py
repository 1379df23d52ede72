"""Each kind of drive's own commands. `devices` decides what is done, and these know how."""
