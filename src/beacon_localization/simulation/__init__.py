"""The simulated world. Only this layer ever sees the truth."""

from ..programs import guard_module_run

guard_module_run()
