---
- name: Review
  ansible.builtin.import_playbook: ../../../review.yml
  vars:
    lab_campaign: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_DIRECTORY') }}/../../campaigns/windows.yml"
    lab_results_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/results"
