---
driver_devices: "{{ lab_devices | default([]) }}"
driver_wanted: {}
driver_trial: {}
driver_allow_reboot: "{{ lab_allow_reboot | default(false) }}"
driver_reboot_timeout_s: "{{ lab_reboot_timeout_s | default(1200) }}"
