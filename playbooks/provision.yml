---
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Provision
  hosts: all
  gather_facts: false
  strategy: free
  pre_tasks:
    - name: Name a host without devices
      ssd.lab.leave_out:
      when: lab_devices | default([]) is falsy

  roles:
    - role: ssd.lab.provision
      when: lab_devices | default([]) is truthy
