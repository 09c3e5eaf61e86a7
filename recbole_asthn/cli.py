"""The `recbole-asthn` command."""

import argparse
import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from recbole_asthn import __version__, processes
from recbole_asthn.errors import UserError, unknown

COMMANDS = {
    "recommend": ("recommend", "rank where users go next, from a file of check-ins or a trained run"),
    "demo": ("demo", "write a file of synthetic check-ins to try it on"),
    "train": ("train", "train a model, pick its epoch on validation and test it"),
    "pretrain": ("pretrain", "train one set of Haunt's weights on several cities"),
    "import": ("import_", "turn a file of check-ins into a dataset"),
    "update": ("update", "add check-ins and places to a run, forget a person, or train again"),
    "serve": ("serve", "answer and take updates over HTTP"),
    "map": ("map", "draw one user's recommendations"),
    "benchmark": ("benchmark", "run models x datasets x settings x seeds and write the report"),
    "tune": ("tune", "search for settings on validation"),
    "export": ("export", "write a dataset's targets and histories for another program"),
    "evaluate": ("evaluate", "score that program's predictions as a run"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    # Walking all that torch and pandas define, during the imports and again at exit, takes over a second.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_collection)
    try:
        _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except MemoryError as error:
        print(f"error: out of memory. See docs/scaling.md for what a job needs. {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def _skip_last_collection() -> None:
    """Not beside Triton, which torch's CUDA build imports: it reports whatever is left as a leak."""
    (gc.unfreeze if "triton" in sys.modules else gc.freeze)()


def _dispatch(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="recbole-asthn",
        description="Next-POI recommendation for RecBole.",
        epilog="commands:\n" + "\n".join(f"  {name:<11}{summary}" for name, (_, summary) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", help="one of the commands below; each has its own --help")
    name = parser.parse_args(argv[:1]).command
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    module, summary = COMMANDS[name]
    command = importlib.import_module(f"recbole_asthn.commands.{module}")
    parser = argparse.ArgumentParser(prog=f"recbole-asthn {name}", description=summary, allow_abbrev=False)
    command.add_arguments(parser)
    # A command that declares a `settings` default takes every other --key=value as a setting.
    arguments, rest = parser.parse_known_args(argv[1:])
    if "settings" in arguments:
        arguments.settings = rest
    elif rest:
        flags = [flag for action in parser._actions for flag in action.option_strings]
        raise unknown("argument", rest[0].partition("=")[0], flags)
    with _logging_to_stderr():
        command.run(arguments)


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("recbole_asthn")
    before = logger.handlers, logger.level, logger.propagate
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO if processes.is_first() else logging.ERROR)
    logger.propagate = False
    try:
        yield
    finally:
        logger.handlers, level, logger.propagate = before
        logger.setLevel(level)
