---
- name: Review
  ansible.builtin.import_playbook: ../../../review.yml
  vars:
    lab_campaign: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_DIRECTORY') }}/../../campaigns/nvme.yml"
    lab_run_id: molecule
    lab_results_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab/results"
    lab_io_scheduler: mq-deadline
