---
# Fetches what a run left on its hosts when the controller or the connection went away.
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Collect
  hosts: all
  gather_facts: false
  tasks:
    - name: Refuse a host on which another controller works on the run
      ssd.lab.check_lease:
        run_id: "{{ lab_run_id | default('') }}"
        results_dir: "{{ lab_results_dir | default('results') }}"

    - name: Restore any power that was left off
      ssd.lab.restore_power:

    - name: Collect all tests of the host
      ansible.builtin.import_role:
        name: ssd.lab.collect
        tasks_from: if_reachable

- name: Report
  ansible.builtin.import_playbook: finish.yml
