"""A Windows host under Wine. Its disks are files, behind stand-ins for the Storage cmdlets and the disks' ioctls."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path, PureWindowsPath

from rigs import CACHE, UnavailableError, program
from rigs.windows import listing

BUILT = CACHE / "wine"
HERE = Path(__file__).parent
# For tests that leave Ansible out, and so its install.
PYTHON = r"C:\Program Files\Python für Tests\python.exe"
BALANCED = "381b4222-f694-41f0-9685-ff5bb260df2e"


def environment(prefix):
    overrides = "powershell.exe=n;pnputil.exe=n;msiexec.exe=n;explorer.exe=;mshtml="
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "DOTNET_TieredPGO": "0"}
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "USER", "XDG_RUNTIME_DIR") if name in os.environ}
    return {
        **kept,
        **quiet,
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": overrides,
    }


def local(prefix, path):
    """Where a path on drive C is on this machine."""
    return Path(prefix, "drive_c", *PureWindowsPath(path).parts[1:])


def execute(prefix, command, given=b""):
    """Run a command line as one connection does.

    Its streams are files, because a detached process keeps Wine's own open for as long as it lives.
    """
    with tempfile.TemporaryDirectory(dir=local(prefix, r"C:\rig")) as name:
        folder = Path(name)
        (folder / "command").write_text(command, encoding="utf-8")
        (folder / "in").write_bytes(given)
        with start(prefix, r"C:\rig\session.py", rf"C:\rig\{folder.name}") as session:
            try:
                session.wait(150)
            finally:
                session.kill()
        printed = ((folder / stream).read_bytes() for stream in ("out", "err"))
        return subprocess.CompletedProcess(command, session.returncode, *printed)


def start(prefix, *arguments):
    """Start the rig's own Python, which needs pipes for its streams."""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = ["wine", r"C:\rig\python\python.exe", "-I", *arguments]
    return subprocess.Popen(command, cwd=local(prefix, "C:\\"), env=environment(prefix), **streams)


class Wine:
    """`machine` is what the stand-ins go by, and `save` tells them of a change."""

    def __init__(self, folder):
        program("wine")
        if not (BUILT / "recipe").exists():
            raise UnavailableError("the Wine host is not built; `make test-rigs` does that with micromamba")
        self.prefix = folder / "prefix"
        self.python = folder / "python.zip"
        self.fio = folder / "fio.msi"
        self.rig = self.path(r"C:\rig")
        self._lay_out()
        self.reset()
        for command in (["wineserver", "--persistent"], ["wineboot"]):
            nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            subprocess.run(command, env=environment(self.prefix), check=True, **nowhere)

    def close(self):
        """Each prefix has its own server, which ends only that prefix's processes."""
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=environment(self.prefix), check=False)

    def reset(self):
        """Installed tools stay."""
        for folder in (r"C:\Program Files\ssdlab\state", r"C:\rig\disks"):
            shutil.rmtree(self.path(folder), ignore_errors=True)
        for stale in (*self.prefix.glob("dosdevices/physicaldrive*"), *self.path(r"C:\windows\inf").glob("oem*.inf")):
            stale.unlink()
        (self.rig / "disks").mkdir()
        (self.rig / "calls.jsonl").write_text("")
        self.save({"disks": [], "plan": BALANCED, "build": 20348, "breakaway": True})

    @property
    def machine(self):
        return json.loads((self.rig / "machine.json").read_text())

    def save(self, machine):
        (self.rig / "machine.json").write_text(json.dumps(machine))

    def set(self, **settings):
        self.save({**self.machine, **settings})

    def add_disk(self, serial, *, size=32 * 2**20, image=None, **properties):
        """Return its file, which unless it is given is full of old data."""
        machine = self.machine
        # Wine has a PhysicalDrive0 of its own.
        number = len(machine["disks"]) + 1
        file = self.rig / f"disks/{number}.img"
        if image:
            file.symlink_to(image)
        else:
            file.write_bytes(listing.OLD_DATA * (size // len(listing.OLD_DATA)))
        (self.prefix / f"dosdevices/physicaldrive{number}").symlink_to(file)
        machine["disks"].append(listing.disk(number, serial, file.stat().st_size, **properties))
        self.save(machine)
        return file

    def calls(self, *kinds):
        """What the stand-ins were asked to change, as lists that start with the kind."""
        calls = map(json.loads, (self.rig / "calls.jsonl").read_text().splitlines())
        return [call for call in calls if not kinds or call[0] in kinds]

    def path(self, path):
        return local(self.prefix, path)

    def execute(self, command, given=b""):
        return execute(self.prefix, command, given)

    def variables(self):
        """For an inventory. Playbooks need ANSIBLE_CONNECTION_PLUGINS to name the folder `connection`."""
        return {
            "ansible_connection": "wine",
            "ansible_wine_prefix": str(self.prefix),
            "lab_windows_python": str(self.python),
            "lab_windows_fio": str(self.fio),
        }

    def _lay_out(self):
        """The built prefix's files are linked, since they are most of a gigabyte. No drive leads out of the prefix."""
        (self.prefix / "dosdevices").mkdir(parents=True)
        (self.prefix / "dosdevices/c:").symlink_to("../drive_c")
        for file in (path for path in (BUILT / "prefix").iterdir() if path.is_file()):
            shutil.copy(file, self.prefix)
        shutil.copytree(BUILT / "prefix/drive_c", self.prefix / "drive_c", copy_function=os.symlink, ignore=_links)
        system = self.path(r"C:\windows\system32")
        powershell = system / "WindowsPowerShell/v1.0"
        shutil.rmtree(powershell)
        shutil.copytree(BUILT / "powershell", powershell, copy_function=os.symlink)
        (powershell / "Modules/Storage").mkdir()
        sources = (HERE / name for name in ("Storage.psm1", "volumes.ps1"))
        (powershell / "Modules/Storage/Storage.psm1").write_text("".join(path.read_text() for path in sources))
        # Under Wine these hang, and PowerShell may find them before their stand-ins.
        shutil.rmtree(powershell / "Modules/CimCmdlets")
        shutil.copytree(BUILT / "python", self.rig / "python", copy_function=os.symlink)
        for name in ("fio.exe", "fio-for-disks.exe"):
            (self.rig / name).symlink_to(BUILT / name)
        for name in ("session.py", "tools.py"):
            shutil.copy(HERE / name, self.rig)
        for name in ("powercfg.exe", "pnputil.exe", "msiexec.exe", "cardtool.exe"):
            (system / name).unlink(missing_ok=True)
            (system / name).symlink_to(BUILT / "tool.exe")
        with zipfile.ZipFile(self.python, "w") as archive:
            for file in (BUILT / "python").iterdir():
                archive.writestr(file.name, file.read_bytes() + b"import site\n" * (file.suffix == "._pth"))
            archive.write(HERE / "ioctls.py", "sitecustomize.py")
        shutil.unpack_archive(self.python, self.path(PYTHON).parent)
        with zipfile.ZipFile(self.fio, "w") as archive:
            archive.write(BUILT / "fio.exe", "PFiles/fio/fio.exe")


def _links(folder, names):
    """Wine links a user's folders to the home folder."""
    return [name for name in names if Path(folder, name).is_symlink()]
