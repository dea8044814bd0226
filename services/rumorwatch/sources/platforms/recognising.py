"""Which platform a JSON value is from, and the posts and deletions in it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from rumorwatch.errors import BadRecordError
from rumorwatch.sources.columns import Columns
from rumorwatch.sources.platforms import bluesky, mastodon, reddit, weibo, x
from rumorwatch.sources.platforms.texts import Fields

Converter = Callable[[Any], Iterable[Fields]]

_LISTS = ("statuses", "ancestors", "descendants", "posts", "comments", "tweets", "items", "results")
_ONLY_IN_X_V2 = frozenset(
    [
        "referenced_tweets",
        "edit_history_tweet_ids",
        "public_metrics",
        "reply_settings",
        "note_tweet",
    ]
)
_NO_TWEETS = ("parent_id", "platform", "id_str", "idstr", "dm_conversation_id", "event_type")
_X_NOTICES = frozenset({"delete", "user_delete", "limit", "scrub_geo", "status_withheld"})


class Refused(NamedTuple):
    value: Any
    reason: str


def converted(convert: Converter, value: Any) -> list[Fields] | list[Refused]:
    """Whatever shape a payload has, it costs no other."""
    try:
        return list(convert(value))
    except BadRecordError as error:
        return [Refused(value, str(error))]
    except KeyError as error:
        return [Refused(value, f"no {error.args[0]}")]
    except RecursionError:
        return [Refused(None, "nested too deeply")]
    except (TypeError, AttributeError, IndexError, ValueError):
        return [Refused(value, "a field has a type that its platform never sends")]


def _is_x_v2(value: Fields) -> bool:
    """With only its default fields, a root differs from one of ours by its date alone."""
    return not _ONLY_IN_X_V2.isdisjoint(value) or (
        "author_id" in value
        and "conversation_id" in value
        and "parent_id" not in value
        and str(value.get("created_at")).endswith(".000Z")
    )


def _converter(value: Fields) -> Converter | None:
    """The first three are unmistakable. Beyond them, a record that names its platform is ours."""
    if "content" in value and isinstance(value.get("account"), dict):
        return mastodon.of_status
    if "id_str" in value and ("user" in value or "entities" in value):
        return x.of_v1
    if "dm_conversation_id" in value or value.get("event_type") == "MessageCreate":
        return lambda _: [{"visibility": "direct"}]
    if "platform" in value:
        return None
    if "time_us" in value or value.get("$type") in ("message", "error"):
        return bluesky.of_event
    if "idstr" in value or ("mid" in value and "user" in value):
        return weibo.of_status
    is_submission = "subreddit" in value and "title" in value and "text" not in value
    if is_submission or ("link_id" in value and "body" in value):
        return reddit.of_thing
    return x.Page({}).of_tweet if _is_x_v2(value) else None


def _textless_converter(value: Fields) -> Converter | None:
    if "record" in value and "cid" in value:
        return bluesky.of_view
    if "event" in value and ("payload" in value or "stream" in value):
        return mastodon.of_event
    if value.get("action") == "delete" or not _X_NOTICES.isdisjoint(value):
        return x.of_notice
    return None


def _parts(value: Fields) -> list[Any] | None:
    """What a page or a listing holds. None for a value that is neither."""
    if "id" in value:
        return None
    data, kind = value.get("data"), value.get("kind")
    if kind and isinstance(data, dict):  # Reddit's
        things = [data, data.get("replies") or []] if kind in ("t1", "t3") else []
        return [data.get("children") or []] if kind == "Listing" else things
    if lists := [value[name] for name in _LISTS if isinstance(value.get(name), list)]:
        return lists
    if "tweet" in value and isinstance(value["tweet"], dict):
        return [value["tweet"]]
    return [] if "data" not in value and ("meta" in value or "errors" in value) else None


def _of_page(page: Fields, columns: Columns) -> Iterator[Any]:
    """A response of X's v2, unless its `data` is plainly of another kind."""
    read = x.Page(page.get("includes") or {}).of_tweet
    for each in page["data"] if isinstance(page["data"], list) else [page["data"]]:
        is_tweet = isinstance(each, dict) and "text" in each and "id" in each
        if is_tweet and each.keys().isdisjoint(_NO_TWEETS):
            yield from converted(read, each)
        else:
            yield from recognise(each, columns)


def recognise(value: Any, columns: Columns) -> Iterator[Fields | Refused]:
    """Whatever is of no platform is read by the names of its fields."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, list) and all(isinstance(each, dict | list) for each in value):
            pending += reversed(value)
        elif not isinstance(value, dict):
            yield from converted(columns.of_object, value)
        elif convert := _converter(value):
            yield from converted(convert, value)
        elif "platform" in value or columns.has_text(value):
            yield from converted(columns.of_object, value)
        elif convert := _textless_converter(value):
            yield from converted(convert, value)
        elif (parts := _parts(value)) is not None:
            pending += reversed(parts)
        elif "id" not in value and isinstance(value.get("data"), dict | list):
            yield from converted(lambda page: _of_page(page, columns), value)
        else:
            yield from converted(columns.of_object, value)
