---
# Whatever goes wrong here costs one test: the host goes on to its next.
- name: Prepare the device and measure it
  block:
    - name: Erase the device
      ansible.builtin.import_role:
        name: ssd.lab.erase
      vars:
        erase_devices: ["{{ lab_test.device }}"]

    - name: Format the device
      ansible.builtin.import_role:
        name: ssd.lab.format
      vars:
        format_devices: ["{{ lab_test.device }}"]
        format_wanted: "{{ lab_test.format }}"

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
