---
- name: Publish to InfluxDB
  ssd.lab.publish:
    run_id: "{{ influxdb_run_id }}"
    results_dir: "{{ influxdb_results_dir }}"
    tests: "{{ influxdb_tests }}"
    required: "{{ influxdb_required }}"
