---
argument_specs:
  main:
    short_description: Move results from a host to the results folder
    description:
      - Waits for tests that are still running, and adds each to the manifest and the tables.
    options:
      collect_run_id:
        type: str
        description: The run. By default the one planned in this playbook, else C(lab_run_id).
      collect_results_dir:
        type: str
        description: Where runs are kept. By default, C(lab_results_dir) or ./results.
      collect_tests:
        type: list
        elements: str
        description: Ids of tests. By default, all.
      collect_reconnect_s:
        type: raw
        description: For how long a lost connection is tried again. By default, C(lab_reconnect_s) or 600 seconds.
