"""`label`, `verify` and `match`: a file in, JSON Lines out, nothing stored."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.factchecks import parse_source, read_library
from rumorwatch.cli.reports import FILE, Summary, print_json
from rumorwatch.errors import UserError

if TYPE_CHECKING:
    from rumorwatch.posts import Key, Post


def _as_given(post: "Post", name: str | None) -> str | int | None:
    """Ids that came as JSON numbers go back as numbers."""
    with suppress(ValueError):
        if post.id_is_number and name and str(int(name)) == name:
            return int(name)
    return name


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--target",
    "targets",
    metavar="TEXT",
    multiple=True,
    help="Also give each post's stance toward this. May be repeated.",
)
@click.option("--words", is_flag=True, help="Also mark each word as a topic or a discourse word.")
def label(file: Path, targets: tuple[str, ...], words: bool) -> None:
    """Print the labels of each post in FILE, a JSON line a post. Needs no servers."""
    from rumorwatch.inference.local import open_matcher, open_models
    from rumorwatch.pipeline import intake
    from rumorwatch.pipeline.labelling import mark_words
    from rumorwatch.pipeline.offline import label_all
    from rumorwatch.settings import load_settings
    from rumorwatch.sources.files import in_batches, read_records
    from rumorwatch.targets import check_targets
    from rumorwatch_models.folder import FOR_POSTS, FOR_TARGETS

    settings, summary, names = load_settings(), Summary(), check_targets(targets)
    posts: dict[Key, Post] = {}
    usable = 0
    for batch in in_batches(read_records(file), 4_096):
        changed, letters = intake.changes(intake.read_batch(batch), posts)
        posts |= changed
        usable += len(batch) - len(letters)
        summary.refuse(letters)
    models = open_models(settings.models, settings.cache)
    if posts:
        models.runtime.prepare(*FOR_POSTS, *(FOR_TARGETS if names else ()))
    labelled = label_all(models, open_matcher(settings.models), posts, names)
    for post, labels, conversation, sides, claim_id, claim_side in labelled:
        marked = mark_words(models, post.text, labels.topic, labels.discourse) if words else None
        print_json(
            {
                "id": _as_given(post, post.id),
                "platform": post.platform,
                "conversation_id": _as_given(post, post.conversation_id),
                "stance": labels.stance,
                "stance_reason": None if labels.stance else "root_unknown",
                "targets": sides,
                "topic": labels.topic,
                "discourse": labels.discourse,
                "abuse": labels.abuse,
                "hostility": labels.hostility,
                "checkable": labels.checkable,
                "rumor": conversation and conversation.rumor,
                "claim_id": claim_id,
                "claim_side": claim_side,
                **({"words": marked} if words else {}),
            }
        )
    summary.counts.update(labelled=len(posts), repeated=usable - len(posts))
    summary.close()


@click.command()
@click.argument("file", type=FILE)
def verify(file: Path) -> None:
    """Print what the evidence says of each claim in FILE, a JSON line a row.

    Rows have id, claim and evidence. Uses Triton when it is up or set, else this process.
    """
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.settings import load_settings
    from rumorwatch.sources.files import in_batches, read_records
    from rumorwatch.stack.state import with_local_servers
    from rumorwatch.verification import verify_records

    settings, summary = with_local_servers(load_settings()), Summary()
    models = nearest_models(settings)
    for batch in in_batches(read_records(file), 64):
        verdicts, letters = verify_records(models, batch)
        for verdict in verdicts:
            print_json(verdict)
        summary.counts["verified through Triton" if settings.triton.address else "verified"] += len(
            verdicts
        )
        summary.refuse(letters)
    summary.close()


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--factchecks", "source", metavar="FILE", required=True, help="As for `factchecks import`."
)
def match(file: Path, source: str) -> None:
    """Print the fact-checks that match each post in FILE, a JSON line a post. Needs no servers."""
    from rumorwatch.inference.local import open_matcher, open_models
    from rumorwatch.pipeline import intake
    from rumorwatch.pipeline.sightings import on_their_own
    from rumorwatch.settings import load_settings
    from rumorwatch.sources.files import in_batches, read_records
    from rumorwatch_models.claims.shelf import Shelf

    settings, loaded = load_settings(), Summary("No fact-check could be used.")
    library = read_library(parse_source(source), loaded)
    loaded.counts["fact-checks"] = len(library)
    loaded.close()
    if not library:
        raise UserError("There is no fact-check to match against.")
    names = [entry.given_id(position) for position, entry in library]
    models, summary = open_models(settings.models, settings.cache), Summary()
    shelf = Shelf(open_matcher(settings.models), models, [each.entry for _, each in library])
    for records in in_batches(read_records(file), 1_024):
        batch = intake.read_batch(records)
        summary.refuse(batch.letters)
        posts = [post for _, post in batch.read]
        seen = on_their_own(models, posts)
        for post, (best, linked) in zip(posts, shelf.match(seen), strict=True):
            found = {
                "matches": [names[n] for n in best],
                "linked": None if linked is None else names[linked],
            }
            print_json({"id": _as_given(post, post.id), **found})
        summary.counts["matched"] += len(posts)
    summary.close()
