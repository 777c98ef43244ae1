"""The `motifd` command. Each command imports what it needs only when it runs."""

import io
import os
import sys

import click

from motifd.clients.cli import asking, feeding, local, looking_back, upkeep, watching
from motifd.clients.cli.terminal import complain
from motifd.kernels.errors import MotifdError

COMMANDS = (
    *(upkeep.run, feeding.feed, watching.watch, looking_back.alerts, looking_back.diff),
    *(asking.patterns, asking.find, asking.set_, asking.status),
    *(local.mine, local.tokens, local.explain),
    *(asking.export, asking.drop, upkeep.backup, upkeep.check, upkeep.completion),
)


class InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=InOrder,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="motifd", prog_name="motifd")
def motifd() -> None:
    """Find what keeps recurring in live documents, logs and call records."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads slow numpy's import
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(motifd.main(prog_name="motifd", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "motifd"
        complain(f"{error.format_message().rstrip('.')}; see `{command} --help`")
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except MemoryError:
        complain("out of memory: raise --min-support, or set a --window")
    except Exception as error:
        from motifd.store import StoreError

        if not isinstance(error, MotifdError | StoreError | OSError):
            raise
        complain(str(error))
    sys.exit(1)
