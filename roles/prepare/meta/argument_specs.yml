---
argument_specs:
  main:
    short_description: Erase and format drives under Linux, for a test under Windows
    description:
      - The drives stay in the format, and carry a note of it and of the erase, until the restore role runs.
    options:
      prepare_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      prepare_names:
        type: list
        elements: str
        description: The names of those to prepare. By default, C(lab_prepare) or all.
      prepare_campaign:
        type: str
        description: The campaign that Windows is to run. By default, C(lab_campaign) or quick.
      prepare_format:
        type: str
        description: The name of one of its formats. By default, C(lab_format) or its only one.
