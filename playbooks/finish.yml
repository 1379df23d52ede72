---
# On all hosts and not on localhost, which --limit would leave out. No host is contacted.
- name: Report
  hosts: all
  gather_facts: false
  tasks:
    - name: Write the report
      ansible.builtin.import_role:
        name: ssd.lab.report

    # After the report, which puts the gates' outcome in the manifest.
    - name: Publish whatever InfluxDB still lacks # noqa: run-once[task]
      ansible.builtin.import_role:
        name: ssd.lab.influxdb
      vars:
        influxdb_required: false
      # A run that lacks a slice would take the id of the whole.
      when: lab_influxdb is defined and plan_result.is_whole | default(true)
      run_once: true

    - name: Leave the verdict and the report's place as the job's artifacts # noqa: run-once[task]
      ansible.builtin.set_stats:
        data: "{{ report_result.artifacts }}"
        aggregate: false
      when: report_result.artifacts is defined
      run_once: true

    - name: Give the verdict # noqa: run-once[task]
      ssd.lab.verdict:
        run_id: "{{ report_run_id }}"
        results_dir: "{{ report_results_dir }}"
        complete: "{{ __lab_complete | default(true) }}"
        unrestored: "{{ groups.all | map('extract', hostvars, '__lab_unrestored') | select('defined') }}"
        by_host: true
        whole: "{{ __lab_is_merged | default(false) }}"
      register: __lab_verdict
      run_once: true

    # The exit status and AWX's state of each host come from this. The callback says a verdict once, as the run's.
    - name: Fail each host whose tests or drives did not pass
      ansible.builtin.fail:
        msg: "{{ __lab_verdict.failures[inventory_hostname] }}"
      when: inventory_hostname in __lab_verdict.failures | default({})
