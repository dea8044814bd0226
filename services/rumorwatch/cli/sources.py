"""The SOURCE of `watch`, `ingest` and `label`, with its options."""

import functools
import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rumorwatch.cli.homes import change
from rumorwatch.errors import UnavailableError, UserError

if TYPE_CHECKING:
    from rumorwatch.dates import Order
    from rumorwatch.records import Record
    from rumorwatch.settings import Settings
    from rumorwatch.sources.live.events import LiveSource
    from rumorwatch.store.database import Database

HELP = """SOURCE is a file or folder of posts in any usual format, - for standard input, `bluesky`,
`bluesky:wss://JETSTREAM` or `mastodon:SERVER`."""

_LIVE = re.compile(r"bluesky(:|$)|mastodon:|wss?://")
_JETSTREAM = "wss://jetstream1.us-east.bsky.network"
_READING = (
    click.argument("given", metavar="SOURCE"),
    click.option(
        "--column",
        "columns",
        metavar="FIELD=NAME",
        multiple=True,
        help="The column that holds a field, such as text=Message. May be repeated.",
    ),
    click.option(
        "--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024."
    ),
    click.option("--platform", help="For the posts of a file that name none, such as twitter."),
    click.option(
        "--match",
        "matches",
        metavar="WORDS",
        multiple=True,
        help="Live: keep only posts with a word or phrase of these, divided by commas.",
    ),
    click.option(
        "--language", "languages", metavar="CODE", multiple=True, help="Live: keep only these."
    ),
)
_STORING = (
    click.option("--name", help="The import's name.  [default: that of the file or server]"),
    click.option(
        "--speed",
        type=click.FloatRange(0, min_open=True),
        help="Replay a file in event time, this many times as fast.",
    ),
    click.option(
        "--notify",
        is_flag=True,
        help="Let posts that are undated or over a day old page Slack, Discord and webhooks.",
    ),
)


def _listed(options: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({each.strip() for option in options for each in option.split(",")} - {""}))


@dataclass(frozen=True)
class Source:
    given: str
    columns: tuple[str, ...]
    dates: "Order | None"
    platform: str | None
    matches: tuple[str, ...]
    languages: tuple[str, ...]
    name: str | None = None
    speed: float | None = None
    notify: bool = False

    def __post_init__(self) -> None:
        if self.is_live and (
            self.columns or self.dates or self.platform or self.speed or self.notify
        ):
            raise click.UsageError(
                "--column, --dates, --platform, --speed and --notify are for files."
            )
        if not self.is_live and (self.matches or self.languages):
            raise click.UsageError("--match and --language are for live sources.")
        if not self.is_live and self.given != "-" and not Path(self.given).exists():
            raise click.UsageError(f"{self.given!r} does not exist. {HELP}")
        if self.name is not None and not (self.name.isprintable() and 0 < len(self.name) <= 200):
            raise click.UsageError("--name takes 1 to 200 printable characters.")

    @property
    def is_live(self) -> bool:
        return bool(_LIVE.match(self.given))

    @property
    def lasts(self) -> bool:
        """Whether it may go on for long."""
        path = Path(self.given)
        return self.is_live or self.given == "-" or not (path.is_file() or path.is_dir())

    def _live(self, settings: "Settings") -> "LiveSource":
        import httpx

        from rumorwatch.sources.live.jetstream import Jetstream
        from rumorwatch.sources.live.mastodon import Mastodon

        is_mastodon = self.given.startswith("mastodon:")
        address = re.sub(r"^(bluesky:?|mastodon:)", "", self.given)
        schemes = ("https", "http") if is_mastodon else ("wss", "ws")
        address = address or ("" if is_mastodon else _JETSTREAM)
        try:
            url = httpx.URL(address if "://" in address else f"{schemes[0]}://{address}")
        except httpx.InvalidURL:
            url = httpx.URL()
        if not url.host or url.scheme not in schemes or (url.port or 0) > 65_535:
            raise UserError(f"That is no server's address. Write it as {schemes[0]}://HOST.")
        return Mastodon(url, settings.mastodon) if is_mastodon else Jetstream(url, settings.bluesky)

    def _from_server(
        self, settings: "Settings", database: "Database | None"
    ) -> Iterator[list["Record"]]:
        from rumorwatch.sources.live.reading import Filter, Reader
        from rumorwatch.store import imports, posts

        live, wanted = self._live(settings), Filter(_listed(self.matches), _listed(self.languages))
        name = self.name or live.name
        if not database:
            return Reader(live, wanted, name).batches()
        run = functools.partial(change, database, waiting=True)
        key = json.dumps([live.address, name, wanted.words, wanted.languages])

        def stored(ids: Collection[str]) -> list[str]:
            keys = [(live.platform, each) for each in ids if each.isprintable()]
            return [each for _, each in run(lambda db: posts.numbers(db, keys))] if keys else []

        return Reader(live, wanted, name, stored).batches(
            run(lambda db: imports.position(db, key)),
            lambda reached: run(lambda db: imports.save_position(db, key, reached)),
        )

    def import_name(self, database: "Database | None") -> str:
        from rumorwatch.sources.files import source_name
        from rumorwatch.store import imports

        if self.name or self.lasts:
            return self.name or f"stdin {datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        path = source_name(Path(self.given))
        with suppress(UnavailableError):  # `ingest` needs only Kafka.
            if database:
                return change(database, lambda db: imports.name_for(db, path))
        return path

    def batches(
        self, settings: "Settings", database: "Database | None" = None, size: int = 1_024
    ) -> Iterator[list["Record"]]:
        """A live source saves its position when the next batch is asked for."""
        from rumorwatch.sources.batching import in_batches
        from rumorwatch.sources.columns import Columns
        from rumorwatch.sources.files import read_records
        from rumorwatch.sources.replay import in_event_time

        if self.is_live:
            return self._from_server(settings, database)
        columns = Columns.parse(self.columns, self.dates, self.platform)
        records = read_records(Path(self.given), self.notify, self.import_name(database), columns)
        return in_batches(in_event_time(records, self.speed) if self.speed else records, size)


def with_source(stores: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The command is given all of the source's options as one `source`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            own = {
                each.name: values.pop(each.name) for each in fields(Source) if each.name in values
            }
            command(source=Source(**own), **values)

        return functools.reduce(
            lambda wrapped, option: option(wrapped),
            reversed(_READING + _STORING if stores else _READING),
            run,
        )

    return decorate
