---
argument_specs:
  main:
    short_description: Erase devices
    description:
      - Discards block devices and empties files. What was done is in C(erase_result).
    options:
      erase_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
