---
argument_specs:
  main:
    short_description: Run a campaign's tests on devices as they are
    description:
      - Plans C(lab_campaign) first, unless the plan role has run. It does not erase.
      - Each test keeps within the capacity of its format.
    options:
      workload_tests:
        type: list
        elements: str
        description: Ids of tests. By default, all.
      workload_reconnect_s:
        type: raw
        description: For how long a lost connection is tried again. By default, C(lab_reconnect_s) or 600 seconds.
      workload_prepared:
        type: list
        elements: dict
        description: How the devices were prepared. By default, what the roles erase, format and rig last returned.
