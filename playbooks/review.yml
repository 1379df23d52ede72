---
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Plan
  hosts: all
  gather_facts: false
  roles:
    - ssd.lab.plan
  tasks:
    - name: Keep other runs off the drives
      ssd.lab.reserve:
        devices: "{{ lab_devices | default([]) }}"
        run_id: "{{ plan_result.run_id }}"
      when: plan_result.started
      any_errors_fatal: true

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

    - name: Leave the host as it was found
      when: plan_result.started
      block:
        - name: Restore the host
          ansible.builtin.import_role:
            name: ssd.lab.restore
          vars:
            restore_layouts: "{{ lab_restore | default(true) }}"
      rescue:
        - name: Keep the reason for the run's last lines
          ansible.builtin.set_fact:
            __lab_unrestored: "{{ ansible_failed_result.msg | default('no reason was given') }}"

- name: Report
  ansible.builtin.import_playbook: finish.yml
  when: plan_result.started
