"""A channel: somewhere that alerts, decisions or reports go."""

import base64
import ipaddress
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import httpx

from rumorwatch.alerts.cases import Severity
from rumorwatch.errors import UserError

ChannelType = Literal["webhook", "slack", "discord", "mastodon", "ozone"]
# The others take a moderator's reports.
PAGERS: tuple[ChannelType, ...] = ("webhook", "slack", "discord")


@dataclass(frozen=True)
class Channel:
    name: str
    type: ChannelType
    url: str = field(repr=False)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    internal: bool = False
    # Empty for all.
    kinds: list[str] = field(default_factory=list)
    severity: Severity = "low"
    # Alerts an hour, beyond which it gets a digest.
    cap: int = 20
    id: int = 0


def signing_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def is_internal(url: str) -> bool:
    """A name that does not resolve is left for the request to fail on, or for a proxy."""
    with suppress(OSError, UnicodeError):
        found = socket.getaddrinfo(httpx.URL(url).raw_host.decode(), None, type=socket.SOCK_STREAM)
        return not all(ipaddress.ip_address(address[4][0]).is_global for address in found)
    return False


def check_channel(channel: Channel) -> None:
    """No message quotes the URL, which is the secret of Slack's and Discord's webhooks."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", channel.name):
        raise UserError("A channel's name has up to 40 small letters, digits, - and _.")
    try:
        url = httpx.URL(channel.url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or re.search(r"\s", channel.url):
        raise UserError("The URL must be a whole one that starts with https://.")
    if not all(re.fullmatch(r"[ -~]+", value) for value in channel.secrets.values()):
        raise UserError("A token, account or password holds characters that none can have.")
    if not channel.internal and (url.scheme == "http" or is_internal(channel.url)):
        raise UserError(
            "The URL is on a private network, or is not https. For a server of your own, "
            "add --internal."
        )
