"""What the commands would each import, loaded once in the process from which `Command` forks them."""

import gc

import command  # noqa: F401

from matlore.flows.server.late_libraries import import_late_libraries
from matlore.interfaces.cli.warm_process import import_commands

gc.disable()
import_commands()
import_late_libraries()
gc.freeze()
gc.enable()
