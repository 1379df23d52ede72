---
prepare_devices: "{{ lab_devices | default([]) }}"
prepare_names: "{{ lab_prepare | default([]) }}"
prepare_campaign: "{{ lab_campaign | default('quick') }}"
prepare_format: "{{ lab_format | default('') }}"
