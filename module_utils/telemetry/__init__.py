"""What the drives and the host say of themselves while a test runs."""
