---
provision_devices: "{{ lab_devices | default([]) }}"
provision_campaign: "{{ lab_campaign | default('quick') }}"
provision_format: "{{ lab_format | default('') }}"
provision_erase_again: "{{ lab_erase_again | default(false) }}"
provision_firmware: "{{ lab_update_firmware | default(false) }}"
