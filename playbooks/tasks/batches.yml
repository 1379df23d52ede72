---
- name: Run these tests
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ __lab_group }}"
  loop_control:
    loop_var: __lab_batch
    label: "{{ __lab_batch.tests | join(', ') }}"
