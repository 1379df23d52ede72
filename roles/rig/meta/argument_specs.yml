---
argument_specs:
  main:
    short_description: Make a host ready for testing
    description:
      - Installs missing tools, and checks fio, the devices and the disk space. Its findings are in C(rig_result).
      - Sets the CPU governor and the I/O scheduler, or the power plan, until the restore role runs.
      - The conditions are in C(rig_tuning).
    options:
      rig_devices:
        type: raw
        description: The devices. By default, C(lab_devices).
      rig_fio:
        type: raw
        description: The name or path of fio, or a C(file) on the controller. By default, C(lab_fio) or fio.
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
      rig_install:
        type: bool
        description: Whether to install missing tools. By default, C(lab_install_tools) or true.
      rig_cpu_governor:
        type: str
        description: A governor, V(auto) for performance, or V(keep). By default, C(lab_cpu_governor) or V(auto).
      rig_io_scheduler:
        type: str
        description: A scheduler, V(auto) for none, or V(keep). By default, C(lab_io_scheduler) or V(auto).
      rig_power_plan:
        type: str
        description: On Windows, a GUID, V(auto) for High performance, or V(keep). By default, C(lab_power_plan) or V(auto).
