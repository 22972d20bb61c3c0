"""The `videoanydoor` command. Each command imports its libraries only when it runs, so that help is instant."""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ..account import recording
from ..errors import InputError
from . import convert, demo, doctor, evaluate, insert, prepare, queue, trace, track, train

COMMANDS = (demo, insert, track, convert, trace, prepare, train, evaluate, queue, doctor)
_QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "DIFFUSERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}


class _StoreWithoutLoss(argparse.Action):
    """Given again, a list grows and a single value must be the same. argparse's own action keeps only the last."""

    _stored_in: argparse.Namespace | None = None

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option: str | None = None
    ) -> None:
        if self._stored_in is namespace:
            earlier = getattr(namespace, self.dest)
            if self.nargs in ("+", "*"):
                values = [*earlier, *values]
            elif values != earlier:
                raise argparse.ArgumentError(self, f"takes one value, but was given twice: {earlier} and {values}")
        self._stored_in = namespace
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    """Each command's parser is of this class too."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        for name in (None, "store"):
            self.register("action", name, _StoreWithoutLoss)
        # As from Python 3.14, so that `--sun -120,35` is a value and not an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="videoanydoor", description="Put an object from one picture into a video.")
    parser.set_defaults(gives_account=True)  # a command that runs many jobs turns it off
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.add_parser(commands)
    options = parser.parse_args(arguments)
    # Their notices and loading bars are not the user's business, and would bury our one message.
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    # A request to stop then unwinds as Ctrl+C does, and leaves no partial output.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with recording() as notes:
            options.run(options)
    except (InputError, OSError) as error:
        print(f"videoanydoor: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("videoanydoor: out of memory. Close other programs, or use a smaller clip or model.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    for sentence in notes if options.gives_account else ():
        print(sentence)
    return 0
