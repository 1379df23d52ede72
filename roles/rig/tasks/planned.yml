---
# For a review, which has inspected the host while planning.
- name: Set the host up for the tests' devices, and record the conditions
  ssd.lab.tune:
    tests: "{{ __lab_due }}"
    run_dir: "{{ plan_result.run_dir }}"
    governor: "{{ rig_cpu_governor }}"
    scheduler: "{{ rig_io_scheduler }}"
    power_plan: "{{ rig_power_plan }}"
  register: rig_tuning
