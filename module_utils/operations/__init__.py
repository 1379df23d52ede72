"""The work of each Ansible module. Each file has the module's name, its `Options` and a function `run`."""
