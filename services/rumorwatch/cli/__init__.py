"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import logging
import os
import signal
import sys
from typing import NoReturn

import click

from rumorwatch.cli import (
    channels,
    console,
    demo,
    embedded,
    factchecks,
    files,
    imports,
    learning,
    models,
    queries,
    rules,
    stack,
    targets,
    users,
)
from rumorwatch.errors import UnavailableError, UserError
from rumorwatch_models.errors import ModelError


@click.group(
    commands=[
        *(demo.demo, embedded.watch, imports.imports),
        *(stack.up, stack.down, stack.ingest, stack.worker),
        *(console.console, rules.rules, channels.channels, users.users),
        *(files.label, files.verify, files.match),
        *(queries.sql, targets.targets, factchecks.factchecks),
        *(learning.train, learning.evaluate, models.adapt, models.models),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="rumorwatch")
def rumorwatch() -> None:
    """Find the rumors in a stream of posts, and who disputes them.

    Start with `rumorwatch demo`, then `rumorwatch watch SOURCE`.
    """


_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _interrupt(*_: object) -> NoReturn:
    """Every way of being told to stop unwinds like Ctrl-C. A second one must not cut that short."""
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: None)
    raise KeyboardInterrupt


def main() -> None:
    logging.basicConfig(format="%(message)s")
    for package in ("rumorwatch", "rumorwatch_models"):
        logging.getLogger(package).setLevel(logging.INFO)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    for ending in _ENDINGS:
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:  # nohup
            signal.signal(ending, _interrupt)
    try:
        rumorwatch(prog_name="rumorwatch")
    except (UserError, UnavailableError, ModelError, OSError) as error:
        sys.exit(f"Error: {error}")
