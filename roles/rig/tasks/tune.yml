---
- name: Set the CPU governor and the I/O scheduler, and record the conditions
  ssd.lab.tune:
    devices: "{{ rig_devices }}"
    governor: "{{ rig_cpu_governor }}"
    scheduler: "{{ rig_io_scheduler }}"
  register: rig_tuning
