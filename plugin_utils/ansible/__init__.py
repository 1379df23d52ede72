"""The code that ssdlab's actions share. No other package imports Ansible."""
