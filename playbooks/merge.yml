---
# Makes one run of its job slices, and judges that. No host is contacted.
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Merge
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    # The roles look for the run under this name.
    - name: Merge the slices # noqa: run-once[task]
      ssd.lab.merge:
        run_id: "{{ lab_run_id | default(ssdlab_run_id) | default('') }}"
        results_dir: "{{ lab_results_dir | default('results') }}"
      register: plan_result
      run_once: true

- name: Report
  ansible.builtin.import_playbook: finish.yml
  vars:
    __lab_is_merged: true
