"""A module in the running kernel: what it is set to, what depends on it, and loading it afresh."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...disks import reservation
from ...platform.linux import sysfs, usage
from ...platform.linux.sysfs import Disk
from ...schema.devices import Caller
from ...schema.errors import LabError
from ...system import tools
from ...system.kernel_files import read
from ...system.tools import ToolError
from ..model import Driver

_FLAGS = {"y": "1", "yes": "1", "on": "1", "n": "0", "no": "0", "off": "0"}


def is_loaded(module: str) -> bool:
    return (_folder(module) / "initstate").exists()


def is_built_in(module: str) -> bool:
    return _info(module, "filename") == "(builtin)"


def exists(module: str) -> bool:
    return bool(_info(module, "filename"))


def version(module: str) -> str | None:
    return read(_folder(module) / "version")


def family(module: str) -> list[str]:
    """Return the modules that use this one, and last itself, which is the order in which they can be unloaded."""
    users = (name for holder in _folder(module).glob("holders/*") for name in family(holder.name))
    return [*dict.fromkeys(users), module]


def drives(module: str, disk: Disk) -> bool:
    if disk.drivers:
        return bool(set(disk.drivers) & set(family(module)))
    # Some drivers give their disks no parent in sysfs. Those are known by their major number, or a bound device.
    major = (disk.number or "").partition(":")[0]
    owners = re.findall(rf"^ *{major} (\S+)", (read(Path("/proc/devices")) or "").partition("Block devices")[2], re.M)
    is_virtual = disk.folder.name.startswith(("loop", "dm-", "md", "ram", "zram"))
    return module in owners or (not is_virtual and any(_folder(module).glob("drivers/*/*:*")))


def differences(driver: Driver) -> list[str]:
    """Between the loaded module and the one that is wanted. A parameter that cannot be read counts as right."""
    found = []
    if driver.version and version(driver.module) != driver.version:
        found.append(f"its version is {version(driver.module) or 'not stated'}, not {driver.version}")
    for name, wanted in driver.parameters.items():
        value = read(_folder(driver.module) / "parameters" / name)
        if value is not None and _plain(value) != _plain(wanted):
            found.append(f"its parameter {name} is {value}, not {wanted}")
    return found


def check_parameters(driver: Driver) -> None:
    """Refuse a parameter that the module lacks. The kernel ignores a parameter that it does not know."""
    if not exists(driver.module):
        raise LabError(f"the kernel has no module {driver.module}")
    if driver.parameters and is_built_in(driver.module):
        raise LabError(f"{driver.module} is built into the kernel, so its parameters go on the kernel's command line")
    known = re.findall(r"^(\w+):", _info(driver.module, "parm"), re.MULTILINE)
    for name in driver.parameters:
        if name not in known:
            raise LabError(f"{driver.module} has no parameter {name}; it has {', '.join(sorted(known)) or 'none'}")


def obstacle(module: str, caller: Caller) -> str | None:
    """Say why the module may not be unloaded, or return None.

    The kernel would allow it under a mounted multipath namespace.
    """
    if not is_loaded(module):
        return None
    for disk in sysfs.disks():
        if drives(module, disk):
            try:
                reservation.check(disk.device, caller)
                if reason := usage.reason(disk):
                    return f"{disk.device.path} {reason}"
                os.close(os.open(disk.device.path, os.O_RDONLY | os.O_EXCL))
            except LabError as error:
                return str(error)
            except OSError as error:
                return f"{disk.device.path} is in use ({error.strerror})"
    return None


def unload(module: str) -> list[str] | None:
    """Return the modules that went with it, or None if the kernel would not let it go."""
    modules = family(module) if is_loaded(module) else []
    try:
        for name in modules:
            tools.run(["rmmod", name], timeout_s=600)
    except ToolError:
        load(modules[::-1])
        return None
    return modules[::-1]


def load(modules: list[str]) -> None:
    for name in modules:
        tools.run(["modprobe", name], timeout_s=600)


def update_initramfs() -> None:
    """Rebuild the initramfs, which has copies of the storage drivers and of their options."""
    for command in (["update-initramfs", "-u"], ["dracut", "--force"]):
        if tools.find(command[0]):
            tools.run(command, timeout_s=3600)
            return


def _folder(module: str) -> Path:
    return sysfs.SYSFS / "module" / module


def _info(module: str, key: str) -> str:
    return tools.run(["modinfo", "--field", key, module], check=False).strip()


def _plain(value: str) -> str:
    text = _FLAGS.get(value.lower(), value)
    return str(int(text, 16)) if re.fullmatch(r"0x[0-9a-fA-F]+", text) else text
