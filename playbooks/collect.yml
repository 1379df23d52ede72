---
# Fetches what a run left on its hosts when the controller or the connection went away.
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Collect
  hosts: all
  gather_facts: false
  roles:
    - ssd.lab.collect

- name: Report
  ansible.builtin.import_playbook: finish.yml
