---
rig_devices: "{{ lab_devices | default([]) }}"
rig_fio: "{{ lab_fio | default('fio') }}"
rig_work_dir: "{{ lab_work_dir | default('~/.ssdlab') }}"
rig_engines: [auto]
rig_trials: {}
