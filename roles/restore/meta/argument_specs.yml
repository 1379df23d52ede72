---
argument_specs:
  main:
    short_description: Leave a host as it was found
    description:
      - Restores the drives' layouts and the host's settings, releases the drives, and takes out a campaign's driver.
      - It does not bring data back.
    options:
      restore_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      restore_layouts:
        type: bool
        description: Whether to restore the layouts. If not, they stay saved.
      restore_take_over:
        type: bool
        description: >-
          Whether to release drives that another run has reserved, and to attach a card whose tool was cut short.
          A drive under test is never released.
