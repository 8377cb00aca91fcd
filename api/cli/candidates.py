"""How a terminal opens the candidates of an unsure answer."""

import shlex
from collections.abc import Sequence

import click
from click.core import ParameterSource

from whyerr.model import Block
from whyerr.secrets import mask
from whyerr.text import printable


def with_commands(blocks: Sequence[Block]) -> list[Block]:
    """Put the command that opens each candidate under it."""
    shown = []
    for block in blocks:
        shown.append(block)
        if block.candidate:
            command = shlex.join(["whyerr", "ask", "--about", block.candidate, *_index_options()])
            shown.append(Block(kind="code", text=printable(command, straighten=False)))
    return shown


def _index_options() -> list[str]:
    """Repeat the options that named the index. The environment's will hold anyway."""
    context, options = click.get_current_context(), []
    for flag, name in (("--index", "folder"), ("--store", "store")):
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            value = str(context.params[name])
            options += [flag, mask(value) if name == "store" else value]
    return options
