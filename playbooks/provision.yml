---
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Provision
  hosts: all
  gather_facts: false
  strategy: free
  roles:
    - role: ssd.lab.provision
      when: lab_devices | default([]) is truthy
