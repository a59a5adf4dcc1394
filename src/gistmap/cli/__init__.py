"""The command line. A command's module is imported only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from gistmap.cli.arguments import build_parser
from gistmap.cli.console import say, showing_notices
from gistmap.feedback import InputError, in_command


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 when done, 2 for the user's input, and 1 for our fault."""
    token = in_command.set(True)
    try:
        flags = vars(build_parser().parse_args(arguments))
        with showing_notices(quiet=flags.get("quiet", False)):
            getattr(import_module(f"gistmap.cli.{flags['module']}"), flags["command"])(flags)
    except InputError as error:
        say(f"Error: {error}")
        return 2
    except BrokenPipeError:
        # The reader of a pipe, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"Error: {where}{error.strerror or error}. Check the path, its rights and free space.")
        return 2
    except KeyboardInterrupt:
        say("Stopped. No partial output was left.")
        return 130
    finally:
        in_command.reset(token)
    return 0


def start() -> None:
    """The program's entry point."""
    # A polite kill cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A run makes many objects but few cycles, and at its end none is worth collecting.
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    sys.exit(status)
