---
- name: Set the host up for measuring, and record the conditions
  ssd.lab.tune:
    devices: "{{ rig_devices }}"
    run_dir: "{{ plan_result.run_dir | default('') }}"
    governor: "{{ rig_cpu_governor }}"
    scheduler: "{{ rig_io_scheduler }}"
    power_plan: "{{ rig_power_plan }}"
  register: rig_tuning
