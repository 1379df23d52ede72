---
erase_devices: "{{ lab_devices | default([]) }}"
erase_method: auto
erase_require_purge: false
erase_timeout: 4h
erase_stall: 30min
erase_whole_drive: false
erase_keep: {}
