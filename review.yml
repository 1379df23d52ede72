---
- name: Review
  ansible.builtin.import_playbook: playbooks/review.yml
