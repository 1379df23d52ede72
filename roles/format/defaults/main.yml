---
format_devices: "{{ lab_devices | default([]) }}"
format_wanted: {name: stock}
format_erased: false
format_erase_method: auto
