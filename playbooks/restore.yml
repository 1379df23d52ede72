---
# For after a crash: a review that ends by itself has done this.
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Restore
  hosts: all
  gather_facts: false
  roles:
    - role: ssd.lab.restore
      restore_take_over: true
