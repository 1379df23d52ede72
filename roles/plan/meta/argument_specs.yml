---
argument_specs:
  main:
    short_description: Check a campaign against all hosts, print the plan, and create or resume the run
    description:
      - Touches no device. If it starts the run, it first installs missing tools and the devices' own drivers.
      - The run is in C(plan_result), where the other roles look for it.
      - Needs a play with the linear strategy.
    options:
      plan_campaign:
        type: str
        description: A campaign's name or path. By default, C(lab_campaign) or quick.
      plan_run_id:
        type: str
        description: The id of a new run, or of one to resume. By default C(lab_run_id), else the time and the campaign's name.
      plan_results_dir:
        type: str
        description: Where runs are kept. By default, C(lab_results_dir) or ./results.
      plan_start:
        type: bool
        description: Whether to create the run, or only print the plan.
      plan_erases:
        type: bool
        description: Whether the playbook erases and formats for each test as a review does, which the plan then says.
