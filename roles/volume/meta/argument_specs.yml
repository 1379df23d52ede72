---
argument_specs:
  main:
    short_description: Build the volume of a planned test, or take it down
    description:
      - Comes after the roles plan, erase and format. For a test with clients, it also serves the share.
    options:
      volume_test:
        type: str
        required: true
        description: The test's id.
      volume_state:
        type: str
        choices: [present, absent]
        description: Whether the volume is to be there.
      volume_prepared:
        type: list
        elements: dict
        description: How the devices were prepared. By default, what the roles erase, format and rig last returned.
