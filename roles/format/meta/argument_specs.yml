---
argument_specs:
  main:
    short_description: Put devices in a format
    description:
      - Sets each device's capacity, sector format and write cache. What was read back is in C(format_result).
      - The layout from before the first change stays saved on the host until the restore role runs.
    options:
      format_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      format_wanted:
        type: dict
        description: An item as in a campaign's C(formats).
      format_erased:
        type: bool
        description: Whether the whole drives have just been erased. If not, one that shrinks is erased first.
      format_erase_method:
        type: str
        description: The method for that erase.
