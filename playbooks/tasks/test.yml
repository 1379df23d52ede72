---
# Whatever goes wrong here costs one test: the host goes on to its next.
- name: Prepare the device and measure it
  block:
    - name: Switch to the test's driver
      ansible.builtin.import_role:
        name: ssd.lab.driver
      vars:
        driver_devices: ["{{ lab_test.device }}"]
        driver_trial: "{{ lab_test.driver }}"
      when: lab_test.driver is truthy

    - name: Erase the device
      ansible.builtin.import_role:
        name: ssd.lab.erase
      vars:
        erase_devices: ["{{ lab_test.device }}"]
        erase_method: "{{ lab_test.erase.erase }}"
        erase_require_purge: "{{ lab_test.erase.require_purge }}"
        erase_timeout: "{{ lab_test.erase.erase_timeout }}"
        erase_stall: "{{ lab_test.erase.erase_stall }}"
        erase_whole_drive: true

    - name: Format the device
      ansible.builtin.import_role:
        name: ssd.lab.format
      vars:
        format_devices: ["{{ lab_test.device }}"]
        format_wanted: "{{ lab_test.format }}"
        format_erased: true

    # After the format: a device that was made anew has the kernel's default settings again.
    - name: Set the host up for the device
      ansible.builtin.import_role:
        name: ssd.lab.rig
        tasks_from: tune
      vars:
        rig_devices: ["{{ lab_test.device }}"]

    - name: Run the test's phases
      ansible.builtin.import_role:
        name: ssd.lab.workload
      vars:
        workload_tests: ["{{ lab_test.id }}"]
  rescue:
    - name: Record the failure
      ssd.lab.mark_failed:
        run_id: "{{ plan_result.run_id }}"
        results_dir: "{{ plan_result.results_dir }}"
        test: "{{ lab_test.id }}"
        reason: "{{ ansible_failed_result.msg | default('no reason was given') }}"

- name: Collect the results
  ansible.builtin.import_tasks: collect.yml
  vars:
    collect_tests: ["{{ lab_test.id }}"]

- name: Publish the results
  ansible.builtin.import_role:
    name: ssd.lab.influxdb
  vars:
    influxdb_tests: ["{{ lab_test.id }}"]
    influxdb_required: false
  when: lab_influxdb is defined
