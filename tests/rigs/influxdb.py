"""InfluxDB 1.8 with authentication, spoken to through its v2 API."""

import csv
import json
import subprocess
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from rigs import CACHE, free_port, listens, program, wait_for

TOKEN = "lab:Token-of-the-test-rig"


def check():
    return program("influxd", CACHE / "bin")


def start(folder, largest_body=25_000_000):
    """Return the server's process id, and a value for lab_influxdb."""
    check()
    folder.mkdir()
    port = free_port()
    (folder / "config.toml").write_text(
        f'reporting-disabled = true\nbind-address = "127.0.0.1:{free_port()}"\n'
        f'[meta]\ndir = "{folder}/meta"\n[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\n'
        f'[monitor]\nstore-enabled = false\n[http]\nbind-address = "127.0.0.1:{port}"\n'
        f"auth-enabled = true\nflux-enabled = true\nmax-body-size = {largest_body}\n"
    )
    settings = {"url": f"http://127.0.0.1:{port}", "org": "-", "bucket": "ssdlab/autogen", "token": TOKEN}
    pid = launch(folder, settings)
    user, password = TOKEN.split(":")
    query(settings, f"CREATE USER {user} WITH PASSWORD '{password}' WITH ALL PRIVILEGES")
    query(settings, "CREATE DATABASE ssdlab")
    return pid, settings


def launch(folder, settings):
    with (folder / "log").open("ab") as log:
        command = [check(), "-config", folder / "config.toml"]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    wait_for(lambda: listens(int(settings["url"].rpartition(":")[2])), "InfluxDB")
    return server.pid


def query(settings, statement):
    """The rows that an InfluxQL statement returns, with times in microseconds. No ssdlab code is involved."""
    form = urlencode({"q": statement, "db": settings["bucket"].split("/")[0], "epoch": "u"}).encode()
    request = Request(f"{settings['url']}/query", form, {"Authorization": f"Token {settings['token']}"})
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=30) as reply:
            (result,) = json.load(reply)["results"]
    except HTTPError as error:
        raise AssertionError(error.read()) from None
    assert "error" not in result, result
    return [
        dict(zip(series["columns"], values, strict=True))
        for series in result.get("series", [])
        for values in series["values"]
    ]


def flux(settings, script):
    """The rows that a Flux script returns."""
    headers = {"Authorization": f"Token {settings['token']}", "Content-Type": "application/vnd.flux"}
    try:
        with build_opener(ProxyHandler({})).open(
            Request(f"{settings['url']}/api/v2/query", script.encode(), headers)
        ) as reply:
            lines = [line for line in reply.read().decode().splitlines() if line and not line.startswith("#")]
    except HTTPError as error:
        raise AssertionError(error.read()) from None
    return [row for row in csv.DictReader(lines) if row["_value"]]
