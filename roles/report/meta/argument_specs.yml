---
argument_specs:
  main:
    short_description: Write a run's report
    description:
      - Writes report.html and junit.xml, and prints the summary. One host does it for all.
    options:
      report_run_id:
        type: str
        description: The run. By default the one planned in this playbook, else C(lab_run_id).
      report_results_dir:
        type: str
        description: Where runs are kept. By default, C(lab_results_dir) or ./results.
