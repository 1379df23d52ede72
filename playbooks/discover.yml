---
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Discover
  hosts: all
  gather_facts: false
  tasks:
    - name: List the drives
      ssd.lab.discover:
        install: "{{ lab_install_tools | default(false) }}"
