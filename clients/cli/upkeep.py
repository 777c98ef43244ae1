"""Running the daemon, and looking after its store."""

from pathlib import Path
from typing import Any

import click

from motifd.clients.cli import options
from motifd.clients.cli.display import counted
from motifd.clients.cli.terminal import safe
from motifd.kernels.errors import MotifdError

state_option = click.option(
    "--state",
    type=click.Path(),
    metavar="DIR",
    help="The daemon's state folder.  [default: ~/.local/state/motifd]",
)


@click.command()
@click.option("--config", type=click.Path(path_type=Path), help="A TOML file of settings.")
@state_option
@click.option("--listen", metavar="HOST:PORT", help="For the embedded broker.")
@click.option("--web", metavar="HOST:PORT|off", help="For the live page and the metrics.")
@click.option("--output", metavar="ENCODING", help="json or msgpack.  [default: json]")
@click.option(
    "--memory-limit", metavar="SIZE", help="Such as 4GB.  [default: 30% of what there is]"
)
@options.daemon_access
def run(config: Path | None, access: dict[str, Any], **flags: str | None) -> None:
    """Run the daemon. Without --broker it starts one of its own on 127.0.0.1:1883."""
    import asyncio
    import logging

    from motifd.daemon.config import load_config
    from motifd.daemon.service import serve

    class Safe(logging.Formatter):
        def formatMessage(self, record: logging.LogRecord) -> str:
            return safe(super().formatMessage(record))

        def formatException(self, details: Any) -> str:
            return "\n".join(map(safe, super().formatException(details).split("\n")))

    handler = logging.StreamHandler()
    handler.setFormatter(Safe("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("motifd").setLevel(logging.INFO)
    asyncio.run(serve(lambda: load_config(config, flags | access)))


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@state_option
def backup(folder: Path, state: str | None) -> None:
    """Copy the store into a new folder, while the daemon runs or not."""
    from motifd.daemon.config import Config
    from motifd.store import Store

    with Store(Config(state=state).folder, readonly=True) as store:
        store.back_up(folder)
    print(safe(f"Backed up. To restore: motifd run --state {folder}"))


@click.command()
@click.argument("streams", nargs=-1)
@state_option
def check(streams: tuple[str, ...], state: str | None) -> None:
    """Mine the stored records again, and compare with the stored results."""
    from motifd.daemon.audit import audit
    from motifd.daemon.config import Config
    from motifd.daemon.requests import UnknownStreamError
    from motifd.store import Store

    differences = 0
    with Store(Config(state=state).folder, readonly=True) as store, store.read() as view:
        heads = {name: head for name, head in view.heads().items() if not head.dropped}
        for name in streams or heads:
            if name not in heads:
                raise UnknownStreamError.among(name, list(heads))
            for subject, patterns, differing in audit(view, name, heads[name]):
                differences += differing
                verdict = f"{differing:,} differ" if differing else "all agree"
                print(f"{name}, {subject}: {counted(patterns, 'pattern')}, {verdict}")
    if differences:
        raise MotifdError("the store disagrees with its records: export them, and feed them anew")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell."""
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "motifd", "_MOTIFD_COMPLETE", f"{shell}_source")
