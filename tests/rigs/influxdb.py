"""InfluxDB 1.8 and 2.7, with authentication."""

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


def start_2(folder):
    """Return the process id of a server of version 2.7, and a value for lab_influxdb with the operator's token."""
    server = program("influxd2", CACHE / "bin")
    folder.mkdir()
    port = free_port()
    paths = [f"--{name}-path={folder / name}" for name in ("bolt", "engine", "sqlite")]
    command = [server, "--reporting-disabled", "--ui-disabled", f"--http-bind-address=127.0.0.1:{port}", *paths]
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    wait_for(lambda: listens(port), "InfluxDB 2")
    settings = {"url": f"http://127.0.0.1:{port}", "org": "lab", "bucket": "ssdlab", "token": TOKEN.partition(":")[2]}
    api(settings, "setup", username="lab", password=TOKEN, **{key: settings[key] for key in ("org", "bucket", "token")})
    return process.pid, settings


def send(settings, path, body, content_type="application/x-www-form-urlencoded"):
    headers = {"Authorization": f"Token {settings['token']}", "Content-Type": content_type}
    with build_opener(ProxyHandler({})).open(Request(f"{settings['url']}/{path}", body, headers), timeout=60) as reply:
        return reply.read()


def _checked(*request):
    try:
        return send(*request)
    except HTTPError as error:
        raise AssertionError(error.read()) from None


def api(settings, path, **values):
    """Create something on a server of version 2, or without values list what it has."""
    body = json.dumps(values).encode() if values else None
    return json.loads(_checked(settings, f"api/v2/{path}", body, "application/json"))


def query(settings, statement):
    """The rows that an InfluxQL statement returns, with times in microseconds. No ssdlab code is involved."""
    form = urlencode({"q": statement, "db": settings["bucket"].split("/")[0], "epoch": "u"}).encode()
    (result,) = json.loads(_checked(settings, "query", form))["results"]
    assert "error" not in result, result
    return [
        {**series.get("tags", {}), **dict(zip(series["columns"], values, strict=True))}
        for series in result.get("series", [])
        for values in series["values"]
    ]


def flux(settings, script):
    """The rows that a Flux script returns."""
    reply = _checked(settings, f"api/v2/query?org={settings['org']}", script.encode(), "application/vnd.flux")
    lines = [line for line in reply.decode().splitlines() if line and not line.startswith("#")]
    return [row for row in csv.DictReader(lines) if row["_value"] not in ("", "_value")]
