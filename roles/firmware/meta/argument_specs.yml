---
argument_specs:
  main:
    short_description: Update the firmware of drives of one model
    description:
      - A drive that runs the revision already is left alone. If one is of another model, none is updated.
    options:
      firmware_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      firmware_image:
        type: raw
        description: Its C(model), C(revision) and C(source). By default, C(lab_firmware).
