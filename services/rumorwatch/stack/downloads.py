"""Programs fetched once into the cache, each through its own package manager."""

import asyncio
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from rumorwatch.errors import UserError

log = logging.getLogger(__name__)


def cached(cache: Path, name: str, fetch: Callable[[Path], None]) -> Path:
    """The folder of a program. One that a stopped run left half made is fetched again."""
    folder, done = cache / "programs" / name, cache / "programs" / f"{name}.done"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / f"{name}.lock"):
        if not (done.exists() and folder.exists()):
            log.info("Fetching %s, once.", name)
            shutil.rmtree(folder, ignore_errors=True)
            fetch(folder)
            done.touch()
    return folder


def from_conda_forge(cache: Path, name: str, packages: list[str]) -> Path:
    async def install(folder: Path) -> None:
        import rattler

        try:
            system = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
            await rattler.install(records, folder, execute_link_scripts=False, show_progress=False)
        except Exception as error:  # Its exceptions share no other base.
            raise UserError(f"Could not fetch {name} from conda-forge: {error}") from error

    return cached(cache, name, lambda folder: asyncio.run(install(folder)))
