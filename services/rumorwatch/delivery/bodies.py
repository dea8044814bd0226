"""A message as each kind of channel takes it. Whatever a person wrote stays plain text."""

import html
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import httpx
from standardwebhooks.webhooks import Webhook

from rumorwatch.delivery.channels import Channel
from rumorwatch.records import UNSAFE, as_written
from rumorwatch.store.outbox import Message

_MARKUP = re.compile(r"[!-/:-@\[-`{-~]")
_IN_DIGEST = 5
_HEADS = {"alert.raised": "New", "alert.escalated": "Escalated", "alert.reopened": "Reopened"}


class Note(NamedTuple):
    """What a chat shows. Only the link is ours."""

    title: str
    lines: list[str]
    link: str


def _line(text: str, most: int) -> str:
    text = " ".join(UNSAFE.sub(" ", as_written(text[: 4 * most])).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


def leading(message: Message) -> Sequence[Message]:
    """The alerts whose text a chat shows."""
    if "alerts" in message:
        return sorted(message["alerts"], key=lambda alert: -alert["score"])[:_IN_DIGEST]
    return [message] if "case_id" in message else []


def _note(message: Message, texts: Mapping[int, str], console: str) -> Note:
    if message["type"] == "alert.test":
        return Note("Test alert", [message["reason"]], console)
    if message["type"] == "alert.digest":
        kinds = Counter(alert["kind"] for alert in message["alerts"])
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        lines = [
            f"{alert['kind']}, {alert['severity']}: {_line(texts.get(alert['case_id'], ''), 110)}"
            for alert in leading(message)
        ]
        return Note(f"Digest of alerts past the hourly cap: {counts}", lines, console)
    text = _line(texts.get(message["case_id"], ""), 400)
    why = _line(f"{message['reopened'] or ''} {message['reason']}", 300)
    title = f"{_HEADS[message['type']]} {message['kind']} alert, {message['severity']} severity"
    return Note(title, [f"“{text}”", why] if text else [why], _link(message, console))


def _link(message: Message, console: str) -> str:
    return f"{console}/cases/{message['case_id']}"


def _slack(note: Note) -> dict[str, Any]:
    def plain(text: str) -> dict[str, Any]:
        return {"type": "plain_text", "text": html.escape(text, quote=False), "emoji": False}

    link = {"type": "mrkdwn", "text": f"<{note.link}|Open in Rumorwatch>", "verbatim": True}
    blocks = [
        {"type": "header", "text": plain(note.title[:150])},
        *({"type": "section", "text": plain(line)} for line in note.lines),
        {"type": "context", "elements": [link]},
    ]
    return {"text": note.title, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _discord(note: Note) -> dict[str, Any]:
    title, *lines = (_MARKUP.sub(r"\\\g<0>", line) for line in (note.title[:150], *note.lines))
    content = "\n".join([f"**{title}**", *lines, f"<{note.link}>"])
    # The flag stops link previews.
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": 4}


def _signed(channel: Channel, message: Message, console: str) -> dict[str, Any]:
    data = {name: value for name, value in message.items() if name not in ("type", "timestamp")}
    if "case_id" in data:
        data["link"] = _link(message, console)
    body = json.dumps({"type": message["type"], "timestamp": message["timestamp"], "data": data})
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message["id"],
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(channel.secrets["signing"]).sign(message["id"], now, body),
    }
    return {"url": channel.url, "content": body, "headers": headers}


def request_for(
    channel: Channel, message: Message, texts: Mapping[int, str], console: str
) -> dict[str, Any]:
    """`texts` are those of the `leading` cases, as they read now."""
    if channel.type == "webhook":
        return _signed(channel, message, console)
    note = _note(message, texts, console)
    if channel.type == "slack":
        return {"url": channel.url, "json": _slack(note)}
    # Without `wait`, Discord reports success for a message that it did not save.
    return {
        "url": str(httpx.URL(channel.url).copy_set_param("wait", "true")),
        "json": _discord(note),
    }
