"""The likely cause of a server's refusal."""

from __future__ import annotations

import json
from http import HTTPStatus

from .settings import NO_ORGANISATION, Settings


def said(body: bytes | str | None, settings: Settings) -> str:
    """Return the words of a reply, on one line and without the token."""
    text = body.decode(errors="replace") if isinstance(body, bytes) else body or ""
    try:
        reply = json.loads(text)
        text = str(reply.get("message") or reply["error"])
    except (ValueError, KeyError, AttributeError):
        pass
    token = settings.token.get_secret_value()
    return " ".join((text.replace(token, "<token>") if token else text).split())[:300]


def refusal(settings: Settings, verb: str, status: int, words: str) -> str:
    """Explain a refusal to `verb` the bucket, given its HTTP status and the server's own words."""
    cause = ""
    if status == HTTPStatus.UNAUTHORIZED:
        cause = "it refused the token "
    elif status == HTTPStatus.FORBIDDEN:
        cause = f"the token has no permission to {verb} this bucket "
    elif "organization" in words and settings.org == NO_ORGANISATION:
        cause = "it needs an organisation; give `org` in lab_influxdb, or --org "
    elif "organization" in words:
        cause = f"it has no organisation {settings.org!r} that the token may see "
    elif "not found" in words and any(word in words for word in ("bucket", "database")):
        cause = f"it has no such bucket, or the token may not {verb} it "
    elif status == HTTPStatus.NOT_FOUND:
        cause = "it has no such bucket or organisation, or the URL is wrong "
    return f"{settings.title}: {cause}(HTTP {status}: {words})"
