---
- name: Inspect the host and its devices
  ssd.lab.inspect_rig:
    devices: "{{ rig_devices }}"
    names: "{{ __rig_names | default(none) }}"
    run_dir: "{{ plan_result.run_dir | default('') }}"
    install: "{{ rig_install }}"
    fio: "{{ rig_fio }}"
    work_dir: "{{ rig_work_dir }}"
    engines: "{{ rig_engines }}"
    jobs_to_check: "{{ rig_trials }}"
    governor: "{{ rig_cpu_governor }}"
    scheduler: "{{ rig_io_scheduler }}"
    power_plan: "{{ rig_power_plan }}"
  register: rig_result
