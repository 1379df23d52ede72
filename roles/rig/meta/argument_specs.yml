---
argument_specs:
  main:
    short_description: Check that a host is ready for testing
    description:
      - Checks fio, the devices and the disk space, and changes nothing. Its findings are in C(rig_result).
    options:
      rig_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      rig_fio:
        type: str
        description: The name or path of fio. By default, C(lab_fio) or fio.
      rig_work_dir:
        type: str
        description: Where tests keep their files until they are collected. By default, C(lab_work_dir) or ~/.ssdlab.
      rig_engines:
        type: list
        elements: str
        description: The fio engines that must work.
      rig_trials:
        type: dict
        description: Job files that fio must be able to parse, keyed by where they come from.
