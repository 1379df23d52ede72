---
argument_specs:
  main:
    short_description: Erase devices
    description:
      - Erases each device, and checks that markers written before are gone. What was done is in C(erase_result).
    options:
      erase_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      erase_method:
        type: str
        description: A method, or V(auto) for the strongest. A device's own C(erase) goes first.
      erase_require_purge:
        type: bool
        description: Whether to refuse a device that can only be discarded.
      erase_timeout:
        type: raw
        description: The longest that an erase may take.
      erase_stall:
        type: raw
        description: The longest that the progress of a sanitize or a SCSI format may stand still.
      erase_whole_drive:
        type: bool
        description: Whether a drive that was shrunk first grows to its full capacity.
      erase_keep:
        type: dict
        description: With the method V(none), the planned layout in which a saturated drive is left as it is.
