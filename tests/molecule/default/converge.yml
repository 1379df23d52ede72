---
- name: Review
  ansible.builtin.import_playbook: ../../../review.yml
  vars:
    lab_campaign: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_DIRECTORY') }}/../../campaigns/short.yml"
    lab_run_id: molecule
