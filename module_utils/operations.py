"""The work of each module, which on Windows the same name in a request calls."""

from __future__ import annotations

import base64
from dataclasses import asdict, replace
from pathlib import Path

from . import platform_facts
from .devices.layout import Format
from .fio import program
from .module_call import Call, Result, recorded
from .preparation import discovery, ending, history, inspection, rejoining, reserving, sealing, toolset
from .preparation.erase import Request, erase_all
from .preparation.firmware import Image, update_all
from .preparation.format import format_all
from .preparation.native import drivers, tuning
from .runner import starting
from .volumes import building
from .volumes.made import Made
from .volumes.model import Design, Share
from .volumes.native import client, server, storage


def discover(call: Call) -> Result:
    missing = toolset.missing(toolset.protocols_of(None))
    changes = toolset.install(missing, dry_run=call.dry_run) if call.options["install"] else []
    return _changed(changes, drives=discovery.discover(call.options["profiles"] or [], call.caller))


def inspect_rig(call: Call) -> Result:
    options = call.options
    missing = toolset.missing(toolset.protocols_of(call.entries), fio=options["fio"] == "fio")
    changes = toolset.install(missing, dry_run=call.dry_run) if options["install"] else []
    if options["install"] and options["fio"] == "fio":
        changes += toolset.install(toolset.missing_engines(options["engines"]), dry_run=call.dry_run)
    if changes and call.dry_run:
        return _changed(changes)
    fio = options["fio"]
    if options.get("fio_is_upload"):
        fio = program.keep(Path(fio), None if call.dry_run else Path(options["work_dir"]).expanduser() / "tools")
    facts = inspection.inspect(
        call.entries, call.caller, fio, *(options[key] for key in ("engines", "trials", "work_dir"))
    )
    tuning.tune(call.entries, call.caller, tuning.Settings.of(options), dry_run=True)
    return _changed(changes, **facts)


def reserve(call: Call) -> Result:
    return {"changed": reserving.take_all(call.entries, call.caller, call.options["run_id"], dry_run=call.dry_run)}


def identify(call: Call) -> Result:
    facts = {"platform": platform_facts.gather(), "fio": program.find(call.options["fio_path"]).version}
    return {"changed": False, "devices": rejoining.identify(call.entries), **facts}


def rejoin(call: Call) -> Result:
    run, is_testing = call.options["run_id"], call.options["is_testing"]
    return _changed(rejoining.rejoin(call.entries, call.caller, run, is_testing=is_testing, tell=call.tell))


def check_volume(call: Call) -> Result:
    options = call.options
    programs = [name for design in options["designs"] for name in storage.programs(Design(**design))]
    side = {"server": server, "client": client}.get(options["side"])
    programs = list(dict.fromkeys([*programs, *(side.PROGRAMS if side else [])]))
    changes = toolset.install(toolset.missing(set(), more=programs), dry_run=call.dry_run) if options["install"] else []
    if not (changes and call.dry_run):
        toolset.require(None, programs)
    if side:
        side.check(Share(**options["share"]))
    return _changed(changes)


def volume(call: Call) -> Result:
    order = call.options["order"]
    if order is None:
        return _changed(building.take_down(call.entries, call.caller, dry_run=call.dry_run))
    made = Made(order["token"], order["name"], Design(**order["design"]), call.entries)
    share = order["share"] and Share(**order["share"])
    design = building.build(made, call.caller, order["generators"], share, call.options["password"])
    return _changed([f"build the volume {made.name}"], design=asdict(design))


def driver(call: Call) -> Result:
    trial = call.options["trial"]
    choices = {key: call.options[key] for key in ("may_reboot", "rebooted")}
    outcome = drivers.switch(call.entries, trial, call.caller, **choices, dry_run=call.dry_run)
    fetch = [(source, str(source.path)) for source in outcome.fetch]
    return _changed(
        outcome.changes,
        reboot=outcome.reboot,
        trial=trial and (trial["name"] or trial.get("module") or trial["service"]),
        files=[{"src": source.file, "dest": dest} for source, dest in fetch if source.file],
        urls=[{"url": source.url, "dest": dest, "checksum": source.checksum} for source, dest in fetch if source.url],
    )


@recorded
def erase(call: Call) -> Result:
    request = Request.from_dict(call.options["settings"])
    erased = erase_all(call.entries, call.caller, request, dry_run=call.dry_run, tell=call.tell)
    return {"changed": True, "devices": [asdict(erasure) for erasure in erased]}


@recorded
def format(call: Call) -> Result:  # noqa: A001 - the module's name
    erasing = None if call.options["erased"] else Request.from_dict(call.options["settings"])
    wanted = Format(**call.options["format"])
    formatted = format_all(call.entries, call.caller, wanted, erasing, dry_run=call.dry_run, tell=call.tell)
    return {"changed": any(item.changed for item in formatted), "devices": [asdict(item) for item in formatted]}


def provisioned(call: Call) -> Result:
    wanted, is_done = call.options["format"], call.options["done"]
    for entry in call.entries if is_done and not call.dry_run else []:
        history.note_provisioned(entry, call.caller, wanted)
    due = [entry for entry in call.entries if not is_done and not history.is_provisioned(entry, call.caller, wanted)]
    return {"changed": is_done, "due": list(map(asdict, due))}


@recorded
def firmware(call: Call) -> Result:
    image = Image(**call.options["image"])
    return _changed(
        update_all(call.entries, call.caller, replace(image, path=None) if call.dry_run else image, call.tell)
    )


@recorded
def seal(call: Call) -> Result:
    options = call.options
    return _changed(
        sealing.seal_all(call.entries, call.caller, options["host"], options["erased"], options["formatted"])
    )


def tune(call: Call) -> Result:
    changes = tuning.tune(call.entries, call.caller, tuning.Settings.of(call.options), dry_run=call.dry_run)
    return _changed(changes, conditions={entry.name: tuning.conditions(entry, call.caller) for entry in call.entries})


def runner(call: Call) -> Result:
    options = call.options
    zipapp = base64.b64decode(options["program"])
    pid = starting.start(Path(options["folder"]), zipapp, *(options[key] for key in ("spec", "inputs", "password")))
    return {"changed": True, "pid": pid}


@recorded
def restore(call: Call) -> Result:
    choices = {key: call.options[key] for key in ("layouts", "take_over")}
    changes = ending.end(call.entries, call.caller, **choices, dry_run=call.dry_run, tell=call.tell)
    return _changed(changes, driver_on_trial=bool(drivers.on_trial(call.caller)))


def _changed(changes: list[str], **more: object) -> Result:
    return {"changed": bool(changes), "changes": changes, **more}
