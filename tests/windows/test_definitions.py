"""What cannot run here as it does on Windows, held against its definition."""

import base64
import re
import shutil
import subprocess
from pathlib import Path

from ansible_collections.ssd.lab.plugins.module_utils.platform.windows import ioctl
from ansible_collections.ssd.lab.plugins.plugin_utils.execution import transport
from rigs import program
from support import REPO

HERE = Path(__file__).parent


def test_the_ioctls_are_those_of_the_windows_headers_byte_for_byte(wine):
    subprocess.run(
        [program("x86_64-w64-mingw32-gcc"), "-o", wine.rig / "winioctl.exe", HERE / "winioctl.c"], check=True
    )
    printed = dict(line.split() for line in wine.execute(r"C:\rig\winioctl.exe").stdout.decode().splitlines())
    assert ioctl.can_trim(bytes.fromhex(printed.pop("trims")))
    assert ioctl.identity(bytes.fromhex(printed.pop("identity"))).serial == "SERIAL"
    assert printed == {
        **{name: f"{code:x}" for name, code in vars(ioctl).items() if name.startswith(("STORAGE_", "DISK_"))},
        "block": ioctl.sanitize(ioctl.SANITIZE_BLOCK, 14400).hex(),
        "crypto": ioctl.sanitize(ioctl.SANITIZE_CRYPTO, 14400).hex(),
        "trim": ioctl.trim_everything().hex(),
        "ask_trim": ioctl.ask_for_trim().hex(),
        "ask_log": ioctl.ask_for_log(2, 512).hex(),
        "ask_temperature": ioctl.ask_for_temperature().hex(),
        "ask_zones": ioctl.ask_for_zones().hex(),
        "ask_identity": ioctl.ask_for_identity().hex(),
    }


def test_the_scripts_use_only_what_powershell_5_has(wine):
    scripts = wine.rig / "scripts"
    scripts.mkdir(exist_ok=True)
    shipped = [path for folder in ("library", "module_utils") for path in (REPO / folder).rglob("*.ps1")]
    assert len(shipped) >= 5
    for path in shipped:
        shutil.copy(path, scripts)
    encoded = transport.windows_command(["Get-Disk", "it's"], needs="a", otherwise="b").split()[-1]
    (scripts / "command.ps1").write_text(base64.b64decode(encoded).decode("utf-16-le"))
    (scripts / "new.ps1").write_text("$a = $b ?? ($c ? 1 : $IsLinux); Get-Error && ConvertTo-Json -AsArray")
    shutil.copy(HERE / "syntax.ps1", wine.rig)
    printed = wine.execute(r"powershell -NoProfile -File C:\rig\syntax.ps1 C:\rig\scripts").stdout.decode()
    found = re.findall(r"(\S+): (.*?)\r", printed)
    assert sorted(found) == sorted(("new.ps1", one) for one in ("??", "?", "$IsLinux", "Get-Error", "&&", "-AsArray"))
