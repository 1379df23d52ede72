---
rig_devices: "{{ lab_devices | default([]) }}"
rig_fio: "{{ lab_fio | default('fio') }}"
rig_work_dir: "{{ lab_work_dir | default('~/.ssdlab') }}"
rig_engines: [auto]
rig_trials: {}
rig_install: "{{ lab_install_tools | default(true) }}"
rig_cpu_governor: "{{ lab_cpu_governor | default('auto') }}"
rig_io_scheduler: "{{ lab_io_scheduler | default('auto') }}"
rig_power_plan: "{{ lab_power_plan | default('auto') }}"
