"""How Grafana fills in a dashboard's variables. It follows Grafana's source, and knows nothing of our queries.

`templateSrv.replace` finds the variables. One that names a format, as in `${name:regex}`, gets that from the format
registry. For any other, the InfluxDB data source has a function of its own, which has changed between versions.
"""

import json
import re
import time

from rigs import influxdb
from support import REPO

ALL = "$__all"
_VARIABLE = re.compile(r"\$(\w+)|\[\[(\w+?)(?::(\w+))?\]\]|\$\{(\w+)(?:\.[^:^}]+)?(?::([^}]+))?\}", re.ASCII)
_REGEX_LITERAL = re.compile(r"[=!]~\s*/((?:\\.|[^/\\])+)/")


def _escaped(value):
    """`escapeRegex`."""
    return re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", value)


def _one_of(value):
    return _escaped(value) if isinstance(value, str) else f"({'|'.join(map(_escaped, value))})"


def _is_a_number(value):
    """`!isNaN(parseFloat(value))`, which looks only at the beginning."""
    return isinstance(value, str) and re.match(r"\s*[+-]?(\.?\d|Infinity)", value)


def _regex_format(value):
    return _one_of(value[0] if isinstance(value, list) and len(value) == 1 else value)


def _in_the_browser(value, variable, _query):
    """`interpolateQueryStr`, by which the browser made a panel's query before the backend took that over."""
    return _one_of(value) if variable.get("multi") or variable.get("includeAll") else value


def _in_the_first_backend(value, variable, _query):
    """`interpolateQueryExpr` as it was first, with `influxRegularEscape` and `influxSpecialRegexEscape`."""
    if not variable.get("multi") and not variable.get("includeAll"):
        return value if _is_a_number(value) else _escaped(value)
    values = (one.replace("\\", "\\" * 4) for one in ([value] if isinstance(value, str) else value))
    return "|".join(re.sub(r"[$^*{}[\]'+?.()|]", r"\\\\\g<0>", one) for one in values)


def _by_its_place(value, variable, query):
    """`interpolateQueryExpr` since it looks at the query: a single value is escaped only in a regular expression."""
    if _is_a_number(value):
        return value
    is_in_regex = any(f"${variable['name']}" in literal for literal in _REGEX_LITERAL.findall(query))
    return _one_of(value) if variable.get("multi") or is_in_regex else value


RULES = {"10, in the browser": _in_the_browser, "10, in the backend": _in_the_first_backend, "11 on": _by_its_place}


class Dashboard:
    """One of ssdlab's dashboards, opened on a database. `chosen` has what the reader picks among the values on offer.

    A variable that is not picked is on All if it has that, and otherwise on its first value.
    """

    def __init__(self, name, database, rule, **chosen):
        self._database, self._rule, self._values, self.options = database, RULES[rule], {}, {}
        board = json.loads((REPO / f"dashboards/ssdlab-{name}.json").read_text())
        self.panels = {panel["title"]: panel["targets"][0]["query"] for panel in board["panels"]}
        self._variables = {one["name"]: one for one in board["templating"]["list"] if one["type"] == "query"}
        count, unit = re.fullmatch(r"now-(\d+)([hd])", board["time"]["from"]).groups()
        self._span_ms = int(count) * {"h": 3600, "d": 86_400}[unit] * 1000
        for key, variable in self._variables.items():
            # The query of a variable is filled in twice: by `InfluxVariableSupport`, and then like a panel's.
            offered = self.options[key] = [row["value"] for row in self.ask(self.filled_in(variable["query"]))]
            assert offered, f"the variable {key} has no values"
            value = chosen.get(key, ALL if variable.get("includeAll") else offered[0])
            self._values[key] = offered if value == ALL else value
            assert set([value] if isinstance(value, str) else value) <= {*offered, ALL}, (key, offered)

    def filled_in(self, query):
        def value_of(match):
            name, form = match[1] or match[2] or match[4], match[3] or match[5]
            if name not in self._values:
                return match[0]
            if form:
                return {"regex": _regex_format}[form](self._values[name])
            return self._rule(self._values[name], self._variables[name], query)

        return _VARIABLE.sub(value_of, query)

    def ask(self, query):
        """The backend fills in the time range and the interval last."""
        now_ms = int(time.time() * 1000)
        span = f"time >= {now_ms - self._span_ms}ms and time <= {now_ms}ms"
        statement = self.filled_in(query).replace("$timeFilter", span).replace("$__interval", "1h")
        return influxdb.query(self._database, statement)

    def rows(self, title):
        return self.ask(self.panels[title])
