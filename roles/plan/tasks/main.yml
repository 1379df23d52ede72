---
- name: Check everything, and go no further if any host has a problem
  any_errors_fatal: true
  block:
    - name: Validate the campaign and the inventory # noqa: run-once[task]
      ssd.lab.check_campaign:
        campaign: "{{ plan_campaign }}"
        run_id: "{{ plan_run_id }}"
        results_dir: "{{ plan_results_dir }}"
        start: "{{ plan_start }}"
      register: plan_needs
      run_once: true

    - name: Refuse a host on which another controller works on the run
      ssd.lab.check_lease:
        run_id: "{{ plan_needs.run_id }}"
        results_dir: "{{ plan_results_dir }}"
      when: plan_start | bool and inventory_hostname in plan_needs.resumed

    - name: Restore any power that was left off
      ssd.lab.restore_power:
      when: plan_start | bool and inventory_hostname in plan_needs.hosts_with_switches

    - name: See which hosts answer
      ssd.lab.identify:
        devices: "{{ lab_devices }}"
        fio_path: "{{ plan_needs.resumed[inventory_hostname] | default('') }}"
      register: plan_contact
      when: lab_devices | default([]) is truthy

    - name: Check the hosts that are new to the run, and those on which it grows
      ansible.builtin.import_tasks: new_host.yml
      when:
        # With --tags, Ansible still checks the variables of imported roles, and runs none of the tasks above.
        - plan_needs is defined
        - lab_devices | default([]) is truthy
        - plan_contact.lost is undefined
        - inventory_hostname not in plan_needs.resumed or inventory_hostname in plan_needs.growing

    - name: Gather what was found on each host
      ansible.builtin.set_fact:
        __plan_found:
          host: "{{ inventory_hostname }}"
          contact: "{{ plan_contact }}"
          rig: "{{ rig_result }}"
          clients: "{{ plan_clients.results | default([]) }}"
          driver_on_trial: "{{ driver_needs.trial | default('') }}"

    - name: Plan the run # noqa: run-once[task]
      ssd.lab.plan:
        campaign: "{{ plan_campaign }}"
        run_id: "{{ plan_run_id }}"
        results_dir: "{{ plan_results_dir }}"
        start: "{{ plan_start }}"
        found: "{{ ansible_play_hosts | map('extract', hostvars, '__plan_found') }}"
        erases: "{{ plan_erases }}"
      register: plan_result
      run_once: true
