---
- name: Inspect
  ansible.builtin.import_tasks: inspect.yml

- name: Tune
  ansible.builtin.import_tasks: tune.yml
  when: rig_result.devices is defined
