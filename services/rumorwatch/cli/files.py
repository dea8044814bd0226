"""`label`, `verify` and `match`: a file in, JSON Lines out, nothing stored."""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.factchecks import parse_source, read_library
from rumorwatch.cli.homes import open_store
from rumorwatch.cli.reports import FILE, Summary, print_json
from rumorwatch.cli.sources import HELP, Source, with_source
from rumorwatch.errors import UnavailableError, UserError

if TYPE_CHECKING:
    from rumorwatch.pipeline.offline import Labelled
    from rumorwatch.posts import Deletion, Post
    from rumorwatch.settings import Settings
    from rumorwatch_models.serving.models import Models

# The posts of a live source that `label` keeps as context.
_CONTEXT = 50_000


def _as_given(post: "Post", name: str | None) -> str | int | None:
    """Ids that came as JSON numbers go back as numbers."""
    with suppress(ValueError):
        if post.id_is_number and name and str(int(name)) == name:
            return int(name)
    return name


def _as_adapted(settings: "Settings", models: "Models", name: str | None) -> "Models":
    """A home with no database has only the base model, and gets no database for asking."""
    base = models.folder.version
    if name in ("base", base) or not (
        name or settings.postgres.url or (settings.home / "postgres").exists()
    ):
        return models
    from rumorwatch.store import versions

    try:
        with open_store() as (_, database), database.transaction() as db:
            version = versions.find(db, base, name) if name else versions.active(db, base).version
            return models.adapted(versions.load(db, version))
    except UnavailableError as error:
        raise UserError(
            f"{error} It holds the active model. `--model base` does without it."
        ) from None


def _print(labelled: Iterable["Labelled"], models: "Models", words: bool) -> None:
    from rumorwatch.pipeline.labelling import mark_words

    version = models.pin().labels
    for each in labelled:
        post, labels, conversation, sides, claim_id, claim_side = each
        row: dict[str, object] = {
            "id": _as_given(post, post.id),
            "platform": post.platform,
            "conversation_id": _as_given(post, post.conversation_id),
            "stance": labels.stance,
            "stance_reason": each.stance_reason,
            "unread": labels.topic is None and not post.deleted,
            "targets": sides,
            "topic": labels.topic,
            "discourse": labels.discourse,
            "abuse": labels.abuse,
            "hostility": labels.hostility,
            "checkable": labels.checkable,
            "rumor": conversation and conversation.rumor,
            "claim_id": claim_id,
            "claim_side": claim_side,
            "model_version": version,
        }
        if words:
            row["words"] = mark_words(models, post.text, labels.topic, labels.discourse)
        print_json(row)
    sys.stdout.flush()


@click.command(epilog=HELP)
@with_source(stores=False)
@click.option(
    "--target",
    "targets",
    metavar="TEXT",
    multiple=True,
    help="Also give each post's stance toward this. May be repeated.",
)
@click.option("--words", is_flag=True, help="Also mark each word as a topic or a discourse word.")
@click.option(
    "--model",
    metavar="VERSION",
    help="A version of this home's, or `base`.  [default: the active one]",
)
def label(source: Source, targets: tuple[str, ...], words: bool, model: str | None) -> None:
    """Print the labels of each post, a JSON line a post. Needs no servers."""
    from rumorwatch.inference.local import open_matcher, open_models
    from rumorwatch.pipeline import intake
    from rumorwatch.pipeline.offline import Window, label_all, without_deleted
    from rumorwatch.settings import load_settings
    from rumorwatch.targets import check_targets
    from rumorwatch_models.folder import FOR_POSTS, FOR_TARGETS

    settings, summary, names = load_settings(), Summary(), check_targets(targets)
    models = _as_adapted(settings, open_models(settings.models, settings.cache), model)
    matcher = open_matcher(settings.models)
    window, deletions, fault = Window(models, matcher, names, _CONTEXT), set["Deletion"](), None
    summary.counts.update(labelled=0, repeated=0)
    try:
        with summary.following(source.is_live):
            for records in source.batches(settings, size=4_096):
                changed, letters = intake.changes(batch := intake.read_batch(records), window.posts)
                new = sum(key not in window.posts for key in changed)
                usable = len(batch.read) + len(batch.letters) - len(letters)
                summary.counts.update(labelled=new, repeated=usable - new)
                summary.counts.update(+Counter(deletions=len(batch.notices), private=batch.private))
                summary.undated += sum(post.unread_date is not None for post in changed.values())
                summary.refuse(letters)
                if source.is_live:
                    _print(window.label(changed, set(batch.deletions)), models, words)
                else:
                    window.posts |= changed
                    deletions.update(batch.deletions)
    except UserError as error:  # What a file held before it broke off is still labelled.
        fault = error
    if window.posts and not source.is_live:
        models.runtime.prepare(*FOR_POSTS, *(FOR_TARGETS if names else ()))
        posts = without_deleted(window.posts, deletions)
        _print(label_all(models, matcher, posts, names), models, words)
    if fault:
        raise fault
    summary.close()


@click.command()
@click.argument("file", type=FILE)
def verify(file: Path) -> None:
    """Print what the evidence says of each claim in FILE, a JSON line a row.

    Rows have id, claim and evidence. Uses Triton when it is up or set, else this process.
    """
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.settings import load_settings
    from rumorwatch.sources.batching import in_batches
    from rumorwatch.sources.files import read_records
    from rumorwatch.stack.state import with_local_servers
    from rumorwatch.verification import verify_records

    settings, summary = with_local_servers(load_settings()), Summary()
    models = nearest_models(settings)
    for batch in in_batches(read_records(file, columns=None), 64):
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
    from rumorwatch.sources.batching import in_batches
    from rumorwatch.sources.files import read_records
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
