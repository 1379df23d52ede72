---
- name: Choose the inventory
  ansible.builtin.import_playbook: default_inventory.yml

- name: Plan
  hosts: all
  gather_facts: false
  roles:
    - role: ssd.lab.plan
      plan_erases: true
  tasks:
    - name: Keep other runs off the drives
      ssd.lab.reserve:
        devices: "{{ lab_devices }}"
        run_dir: "{{ plan_result.run_dir | default('') }}"
        run_id: "{{ plan_result.run_id }}"
      when: inventory_hostname in plan_result.new_hosts
      any_errors_fatal: true

- name: Test # noqa: run-once[play]
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Take the drives back
      ssd.lab.rejoin:
        devices: "{{ lab_devices }}"
        run_id: "{{ plan_result.run_id }}"
        results_dir: "{{ plan_result.results_dir }}"
      when: inventory_hostname in plan_result.resumed_hosts

    - name: Run this host's tests, each as in tasks/test.yml
      ansible.builtin.include_tasks: tasks/batches.yml
      # Ansible loads the tasks of all items of a loop before it runs the first, so the batches come in groups.
      # The items are numbers, because hosts that get here together share one copy of the tasks if their items are equal.
      loop: "{{ range(plan_result.work[inventory_hostname] | default([]) | length) | batch(10) }}"
      loop_control:
        loop_var: __lab_group

    - name: Restore the host
      ansible.builtin.import_tasks: tasks/restore_host.yml
      when: inventory_hostname in plan_result.work | default([])

- name: Report
  ansible.builtin.import_playbook: finish.yml
  when: plan_result.started | default(false)
