"""`console`: the web console as a service of its own."""

import threading
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import click

from rumorwatch.cli.homes import adapting, delivering

if TYPE_CHECKING:
    from rumorwatch.console.backend import Backend


def serve(backend: "Backend", link: bool, always: bool = False) -> None:
    """Until interrupted. It prints a login link `always`, or else until an admin has a password."""
    from rumorwatch.accounts import first_link
    from rumorwatch.console.address import announce
    from rumorwatch.console.server import serving

    courier = delivering(backend.settings, backend.url)
    with serving(backend) as address, courier, suppress(KeyboardInterrupt):
        made = backend.run(lambda db: first_link(db, address, always)) if link else None
        announce(address, made)
        threading.Event().wait()


@click.command()
@click.option(
    "--link/--no-link", default=True, help="Print a login link until an admin has a password."
)
def console(link: bool) -> None:
    """Serve the web console and its API, and deliver alerts.

    It listens on 127.0.0.1 unless console.host says otherwise. `up` starts one by itself.
    """
    from rumorwatch.alerts.rulebook import Rulebook
    from rumorwatch.console.backend import Backend
    from rumorwatch.inference.choice import nearest_models
    from rumorwatch.inference.local import open_matcher
    from rumorwatch.pipeline.services import background_work
    from rumorwatch.settings import load_settings
    from rumorwatch.stack.state import postgres_url, with_local_servers
    from rumorwatch_models.folder import FOR_POSTS

    settings = with_local_servers(load_settings())
    rulebook, matcher = Rulebook(settings), open_matcher(settings.models)
    models = nearest_models(settings, *FOR_POSTS)
    with postgres_url(settings) as url, ExitStack() as beside:
        backend = Backend(settings, url, models, matcher, rulebook)
        backend.run(lambda _: None)  # A wrong address is found now.
        # With no workers, nothing else would take up the evidence, targets and labels added here.
        if not settings.triton.address:
            alerter = backend.pipeline.alerter
            beside.enter_context(background_work(url, lambda: models, matcher, alerter))
            beside.enter_context(adapting(settings))
        serve(backend, link)
