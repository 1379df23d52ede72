"""The detached process that runs the phases of one test on a host."""
