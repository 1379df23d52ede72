"""A stand-in for InfluxDB 3 Core, of which no build can be had. A real 1.8 behind it stores and parses.

It differs from 1.8 where the source of 3 does:
- A ping has a body. A database's name may hold a slash, and any write creates the database that it names.
- Parameters of queries are ignored, as up to 3.6. Chunks have no line break between them, as from 3.7.
- A query is refused if its span has too many files, of which there is one for each ten minutes of a table.
- Of two points with the same tags and time either may be kept. Here it is the first.
- A comparison with a column that no row of the table has is false, whatever its operator (`FixRegularExpressions` and
  `rewrite_expr` in the planner of InfluxQL). Version 1.8 takes such a column for an empty tag.
"""

import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlencode, urlsplit

from rigs import influxdb

FILE_NS = 600 * 10**9
_SERIES = re.compile(rb"(?:\\.|[^ ])+")
_COMPARISON = re.compile(
    r"""("[^"]+"|\w+) *(?:=~|!~|!=|<>|[<>]?=|[<>]) *('(?:\\.|[^'\\])*'|/(?:\\.|[^/\\])*/|[\w.]+)"""
)


def _as_planned(behind, statement, table):
    """Return the statement with `false` for each comparison with a column that the table lacks."""
    columns = {"time"} | {
        row[f"{kind}Key"]
        for kind in ("tag", "field")
        for row in influxdb.query(behind, f"SHOW {kind} KEYS FROM {table}")
    }
    start, where, rest = statement.partition("WHERE ")
    return start + where + _COMPARISON.sub(lambda one: one[0] if one[1].strip('"') in columns else "false", rest)


def _parameters(text):
    return {name: values[0] for name, values in parse_qs(text).items()}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        server, new, body = self.server, [], self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/query":
            return self._query(_parameters(body.decode()))
        server.databases.add(_parameters(urlsplit(self.path).query)["bucket"])
        for line in body.splitlines():
            series, time = _SERIES.match(line)[0], int(line.rpartition(b" ")[2])
            if (series, time) not in server.points:
                new.append(line)
            elif server.points[series, time] != line:
                server.changed.append(line)
            server.points.setdefault((series, time), line)
            server.files[series.partition(b",")[0].decode()].add(time // FILE_NS)
        for line in new:
            influxdb.send(server.behind, f"api/v2/write?bucket={server.behind['bucket']}", line)
        return self._reply(204)

    def do_GET(self):
        if self.path == "/ping":
            return self._reply(200, b'{"version": "3.7.0"}')
        return self._query(_parameters(urlsplit(self.path).query))

    def _query(self, asked):
        server = self.server
        if asked.get("db") not in server.databases:
            return self._reply(404, b'{"error": "query error: database not found"}')
        start, end = (re.search(rf"time {sign}= (\d+)\b", asked["q"]) for sign in "><")
        first, last = int(start[1]) if start else 0, int(end[1]) if end else 2**63
        table = re.search(r"FROM (\w+)", asked["q"])[1]
        files = server.files[table]
        if sum(first // FILE_NS <= file <= last // FILE_NS for file in files) > server.file_limit:
            return self._reply(500, json.dumps({"error": "Query would exceed file limit of parquet files"}).encode())
        form = {"q": _as_planned(server.behind, asked["q"], table), "db": server.behind["bucket"].split("/")[0]}
        form |= {"epoch": "u", "chunked": asked.get("chunked", "false"), "chunk_size": 50}
        try:
            reply = influxdb.send(server.behind, "query", urlencode(form).encode())
        except HTTPError as error:
            return self._reply(error.code, error.read())
        return self._reply(200, reply.replace(b"\n", b""))


@contextmanager
def served(behind, file_limit=432, name="ssdlab/autogen"):
    """Yield the server. `changed` collects the lines that relied on replacing a point."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.behind, server.file_limit, server.databases = behind, file_limit, {name}
        server.points, server.changed, server.files = {}, [], defaultdict(set)
        server.settings = {
            "url": f"http://127.0.0.1:{server.server_port}",
            "bucket": name,
            "token": "apiv3_x",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
