"""Code that runs on the controller. It may import module_utils, and never Ansible."""
