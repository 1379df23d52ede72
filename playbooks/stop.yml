---
# Ends a run and keeps its data, whether its playbook is still alive or not.
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Stop
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    # The roles look for the run under this name.
    - name: Tell the run to stop # noqa: run-once[task]
      ssd.lab.stop:
        run_id: "{{ lab_run_id | default('') }}"
        results_dir: "{{ lab_results_dir | default('results') }}"
      register: plan_result
      run_once: true

- name: Clear the hosts # noqa: run-once[play]
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Clear a host of the run
      when: inventory_hostname in plan_result.devices | default([])
      block:
        - name: Refuse a host on which another controller works on the run
          ssd.lab.check_lease:
            run_id: "{{ plan_result.run_id }}"
            results_dir: "{{ plan_result.results_dir }}"

        - name: Restore any power that was left off
          ssd.lab.restore_power:

        - name: End the tests, and collect them
          ansible.builtin.import_role:
            name: ssd.lab.collect
            tasks_from: if_reachable

        - name: Take the drives back
          ssd.lab.rejoin:
            devices: "{{ plan_result.devices[inventory_hostname] }}"
            run_id: "{{ plan_result.run_id }}"
            results_dir: "{{ plan_result.results_dir }}"

        - name: Restore the host
          ansible.builtin.import_tasks: tasks/restore_host.yml
          vars:
            restore_devices: "{{ plan_result.devices[inventory_hostname] }}"

- name: Report
  ansible.builtin.import_playbook: finish.yml
  vars:
    __lab_complete: false
