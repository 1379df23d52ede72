"""Running tests on hosts: starting a runner, following it, and collecting its files."""
