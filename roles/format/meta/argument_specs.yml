---
argument_specs:
  main:
    short_description: Put devices in a format
    description:
      - Sizes files, and works out each device's usable range. The layouts are in C(format_result).
    options:
      format_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      format_wanted:
        type: dict
        description: An item as in a campaign's C(formats).
