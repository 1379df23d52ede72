---
argument_specs:
  main:
    short_description: Install and load the devices' drivers
    description:
      - Installs each device's C(driver), loads it, and checks its version, its parameters and that it has the device.
    options:
      driver_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      driver_wanted:
        type: dict
        description: A driver for all of them, in place of their own.
      driver_trial:
        type: dict
        description: A driver that is taken out again by the restore role, or when this role next runs without it.
      driver_allow_reboot:
        type: bool
        description: Whether to reboot if the module cannot be unloaded. By default, C(lab_allow_reboot) or false.
      driver_reboot_timeout_s:
        type: int
        description: How many seconds the host may take to come back. By default, C(lab_reboot_timeout_s) or 1200.
