---
argument_specs:
  main:
    short_description: Take a bare host to a ready rig, and leave it so
    description:
      - Installs drivers and tools, erases and formats the devices, and tunes the host. It runs no workload.
    options:
      provision_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      provision_campaign:
        type: str
        description: The campaign that has the format and the erase settings. By default, C(lab_campaign) or quick.
      provision_format:
        type: str
        description: The format's name. By default C(lab_format), else the campaign's first.
      provision_erase_again:
        type: bool
        description: Whether to erase devices that are provisioned already. By default, C(lab_erase_again) or false.
      provision_firmware:
        type: bool
        description: Whether to run the firmware role. By default, C(lab_update_firmware) or false.
