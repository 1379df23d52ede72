---
- name: Run these tests
  ansible.builtin.include_tasks: batch.yml
  vars:
    __lab_batch: "{{ plan_result.work[inventory_hostname][__lab_number] }}"
  loop: "{{ __lab_group }}"
  loop_control:
    loop_var: __lab_number
