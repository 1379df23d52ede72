---
- name: Inspect the host and its devices
  ssd.lab.inspect_rig:
    devices: "{{ rig_devices }}"
    fio: "{{ rig_fio }}"
    work_dir: "{{ rig_work_dir }}"
    engines: "{{ rig_engines }}"
    trials: "{{ rig_trials }}"
  register: rig_result
