"""Filing a report on a post with a Mastodon server, or with a Bluesky labeler that runs Ozone."""

from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from rumorwatch.delivery.channels import Channel
from rumorwatch.delivery.requests import Answer, ask, connect
from rumorwatch.errors import UnavailableError, UserError

# Bluesky allows an account few logins a day, so its access token is kept.
_sessions: dict[tuple[str, str], str] = {}


@dataclass(frozen=True)
class Report:
    platform: str
    uri: str | None
    comment: str
    is_abuse: bool


def can_take(channel_type: str, platform: str, uri: str | None) -> bool:
    if channel_type == "ozone":
        return bool(uri and uri.startswith("at://"))
    return channel_type == "mastodon" and platform.lower().startswith("mastodon") and bool(uri)


def _expect(answer: Answer, channel: Channel, doing: str) -> Answer:
    if answer.ok:
        return answer
    problem = f"{channel.name} answered {answer} when asked to {doing}."
    if answer.status == 429 or answer.status >= 500:
        raise UnavailableError(f"{problem} Try again later.")
    hint = " An admin should check its credentials." if answer.status in (401, 403) else ""
    raise UserError(problem + hint)


def _mastodon(channel: Channel, report: Report) -> object:
    """A status's id is its server's own, so the post is looked up by its URI."""
    base = channel.url.rstrip("/")
    headers = {"authorization": f"Bearer {channel.secrets['token']}"}
    with connect(channel) as client:
        call = partial(ask, client, channel, headers=headers)
        search = {"q": report.uri, "type": "statuses", "resolve": "true"}
        found = _expect(
            call("GET", f"{base}/api/v2/search", params=search), channel, "find the post"
        )
        for status in found.fields.get("statuses", ()):
            # A search for a URL can also return posts that only mention it.
            if report.uri in (status.get("uri"), status.get("url")):
                form = {
                    "account_id": status["account"]["id"],
                    "status_ids[]": status["id"],
                    "comment": report.comment,
                    "category": "other",
                    "forward": "false",
                }
                filed = call("POST", f"{base}/api/v1/reports", data=form)
                return _expect(filed, channel, "file the report").fields["id"]
    raise UserError(f"{channel.name} cannot find that post. It may have been deleted.")


def _ozone(channel: Channel, report: Report) -> object:
    """The account's own server passes the report on to the labeler that the header names."""
    base, login = f"{channel.url.rstrip('/')}/xrpc", (channel.url, channel.secrets["account"])
    with connect(channel) as client:

        def call(method: str, name: str, proxy: str, **parts: object) -> Answer:
            for _ in range(2):
                if login not in _sessions:
                    given = {"identifier": login[1], "password": channel.secrets["password"]}
                    url = f"{base}/com.atproto.server.createSession"
                    session = _expect(
                        ask(client, channel, "POST", url, json=given), channel, "log in"
                    )
                    _sessions[login] = session.fields["accessJwt"]
                headers = {"authorization": f"Bearer {_sessions[login]}", "atproto-proxy": proxy}
                answer = ask(client, channel, method, f"{base}/{name}", headers=headers, **parts)
                if answer.status != 401 and answer.fields.get("error") != "ExpiredToken":
                    break
                _sessions.pop(login, None)
            return answer

        app_view = "did:web:api.bsky.app#bsky_appview"
        found = call("GET", "app.bsky.feed.getPosts", app_view, params={"uris": report.uri})
        if not (posts := _expect(found, channel, "find the post").fields.get("posts")):
            raise UserError(f"{channel.name} cannot find that post. It may have been deleted.")
        reason = "reasonRude" if report.is_abuse else "reasonMisleading"
        body = {
            "reasonType": f"com.atproto.moderation.defs#{reason}",
            "reason": report.comment,
            "subject": {
                "$type": "com.atproto.repo.strongRef",
                "uri": posts[0]["uri"],
                "cid": posts[0]["cid"],
            },
        }
        labeler = f"{channel.secrets['labeler']}#atproto_labeler"
        filed = call("POST", "com.atproto.moderation.createReport", labeler, json=body)
        return _expect(filed, channel, "file the report").fields["id"]


def file_report(channel: Channel, report: Report) -> str:
    """Returns the number that the service gave it."""
    if not can_take(channel.type, report.platform, report.uri):
        raise UserError(f"{channel.name} cannot take this post: it has no URI of that platform.")
    try:
        return quote(str((_ozone if channel.type == "ozone" else _mastodon)(channel, report)))[:100]
    except (KeyError, TypeError, AttributeError):
        raise UserError(f"{channel.name} does not answer as {channel.type} does.") from None
