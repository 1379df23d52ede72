"""One run from the parts that several playbooks have measured, each on its own hosts."""
