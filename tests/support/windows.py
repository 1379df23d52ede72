"""The product on the Wine host, without Ansible."""

import json
import shutil
import subprocess
from dataclasses import asdict

from ansible_collections.ssd.lab.plugins.plugin_utils.execution import transport
from rigs.windows import PYTHON
from support.bench import Bench
from support.modules import Modules

TUNING = {"governor": "auto", "scheduler": "auto", "power_plan": "auto"}
# Letters of the host's code page, letters beyond it, and a quote.
HOME = r"C:\Prüfstand d'été 試験"


class WindowsModules(Modules):
    def __init__(self, wine):
        super().__init__("windows")
        self.wine = wine
        (wine.rig / "ssdlab-test.pyz").write_bytes(transport.build_zipapp("operations.windows_main"))

    def tune(self, device, **settings):
        return self.call("tune", device, **{**TUNING, **settings})

    def _ask(self, module, options, check):
        request, reply = self.wine.rig / "request.json", self.wine.rig / "reply.json"
        request.write_text(json.dumps({"operation": module, "options": options, "dry_run": check}))
        reply.unlink(missing_ok=True)
        words = [PYTHON, "-I", r"C:\rig\ssdlab-test.pyz", r"C:\rig\request.json", "--reply", r"C:\rig\reply.json"]
        done = self.wine.execute(subprocess.list2cmdline(words))
        assert done.returncode == 0, (done.stderr + done.stdout)[:4000].decode(errors="replace")
        return json.loads(reply.read_text())


class WindowsBench(Bench):
    def __init__(self, home, modules):
        super().__init__(home, r"C:\rig\fio.exe")
        self.modules, self.wine = modules, modules.wine
        self.device = {"name": "scratch", "file": rf"{HOME}\Ablage ü.img", "size": "32MiB"}
        shutil.rmtree(self.wine.path(HOME), ignore_errors=True)
        self.wine.path(HOME).mkdir()

    def _inspect(self, entries, engines, jobs):
        options = {
            "fio": self.fio,
            "engines": engines,
            "jobs_to_check": jobs,
            "work_dir": rf"{HOME}\work",
            "install": False,
        }
        return self.modules.call("inspect_rig", self.devices(), **options, **TUNING)

    def _prepare(self, entry, request, wanted):
        device, prepared = asdict(entry), {}
        if not entry.read_only:
            prepared["erased"] = self.modules.call("erase", device, settings=asdict(request))["devices"]
        if not entry.read_only and not entry.file:
            prepared["formatted"] = self.modules.call("format", device, format=asdict(wanted), erased=True)["devices"]
        if not entry.file:
            prepared["conditions"] = self.modules.tune(device, **dict.fromkeys(TUNING, "keep"))["conditions"]
        return prepared

    def _volume(self, members, order):
        return self.modules.call("volume", list(map(asdict, members)), order=order, password=None)

    def _start(self, options):
        arguments = asdict(options)
        self.before_start()
        if arguments["inputs"]:
            shutil.copy(arguments["inputs"], self.wine.rig)
            arguments["inputs"] = r"C:\rig\input.zip"
        self.on_host = self.wine.path(arguments["folder"])
        self.pid = self.modules.call("runner", None, **arguments)["pid"]
        self.meanwhile(self)

    def _shell(self, command):
        done = self.wine.execute(command)
        return (done.stdout + done.stderr).decode(errors="replace")
