---
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Plan
  hosts: all
  gather_facts: false
  roles:
    - ssd.lab.plan

- name: Test # noqa: run-once[play]
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Run this host's tests, one after another
      ansible.builtin.include_tasks: tasks/test.yml
      loop: "{{ plan_result.tests[inventory_hostname] | default([]) }}"
      loop_control:
        loop_var: lab_test
        label: "{{ lab_test.id }}"

- name: Report
  ansible.builtin.import_playbook: finish.yml
  when: plan_result.started
