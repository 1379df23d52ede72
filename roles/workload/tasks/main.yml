---
- name: Plan the campaign
  ansible.builtin.include_role:
    name: ssd.lab.plan
  when: plan_result is undefined

- name: Run the planned tests
  ansible.builtin.import_tasks: planned.yml
