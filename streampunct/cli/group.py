"""The ``streampunct`` command, and its exit statuses."""

import errno
import signal
import sys
import threading
from typing import Any

import click

from ..errors import InputError
from .apply_command import apply
from .convert_command import convert
from .demo_command import demo
from .fit_commands import cluster, embed, pca
from .generate_command import generate
from .plot_command import plot
from .theory_command import theory


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            # Batch systems stop jobs with SIGTERM, which by default would leave scratch files behind.
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _Refusal(str(error)) from error
        except UnicodeEncodeError as error:
            raise _Refusal(
                f"This system's {error.encoding} encoding cannot write {error.object[error.start : error.end]!a}. "
                "Set PYTHONUTF8=1, or use a UTF-8 locale."
            ) from error
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise click.ClickException(
                f"The disk is full ({error}). Free some space, or put --scratch and OUT on another disk."
            ) from error


@click.group(cls=_Commands, commands=[demo, generate, embed, cluster, pca, apply, theory, convert, plot])
@click.version_option(package_name="streampunct")
def main() -> None:
    """Spectral clustering and (kernel) PCA on data far larger than memory.

    Exit status: 0 done; 2 bad input or options; 3 a result was written but did not reach --tol; 1 anything else.
    """
