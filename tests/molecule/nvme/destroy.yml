---
- name: Destroy the rig
  ansible.builtin.import_playbook: ../rig.yml
  vars:
    direction: down
