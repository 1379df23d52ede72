---
argument_specs:
  main:
    short_description: Publish a run to InfluxDB
    description:
      - Sends points, intervals and verdicts to the database in C(lab_influxdb). One host can do it for all.
    options:
      influxdb_run_id:
        type: str
        description: The run. By default the one planned in this playbook, else C(lab_run_id).
      influxdb_results_dir:
        type: str
        description: Where runs are kept. By default, C(lab_results_dir) or ./results.
      influxdb_tests:
        type: list
        elements: str
        description: Ids of tests. By default, all.
      influxdb_required:
        type: bool
        description: Whether to fail if the database is not set or not available.
