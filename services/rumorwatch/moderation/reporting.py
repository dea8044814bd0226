"""A moderator's report of a post to its platform. It is filed once, however often they click."""

from rumorwatch.delivery.reports import Report, file_report
from rumorwatch.errors import ConflictError, NotFoundError
from rumorwatch.store import audit, channels, reports
from rumorwatch.store.database import Database


def report(
    database: Database, post: int, channel_name: str, comment: str, is_abuse: bool, moderator: str
) -> str:
    """Returns the report's number. No transaction is open while the platform is asked."""
    with database.transaction() as db:
        channel = channels.named(db, channel_name)
        if not (address := reports.address_of(db, post)):
            raise NotFoundError(f"There is no post {post}.")
        if not reports.begin(db, post, channel.name, moderator):
            raise ConflictError(f"This post is already reported to {channel.name}.")
    number = None
    try:
        said = f"Reported by {moderator} through Rumorwatch. {comment}".strip()
        number = file_report(channel, Report(*address, said, is_abuse))
    finally:
        with database.transaction() as db:
            reports.finish(db, post, channel.name, number)
            if number:
                details = {"post": post, "channel": channel.name, "report": number}
                audit.record(db, moderator, "post.reported", **details)
    return number
