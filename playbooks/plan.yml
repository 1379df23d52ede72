---
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Plan
  hosts: all
  gather_facts: false
  roles:
    - role: ssd.lab.plan
      plan_start: false
      plan_erases: true
