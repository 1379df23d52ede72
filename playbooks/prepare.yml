---
# Windows cannot resize or reformat a drive, so that is done here before the drive moves or the host reboots.
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Prepare
  hosts: all
  gather_facts: false
  roles:
    - ssd.lab.prepare
