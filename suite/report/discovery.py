"""Loading the modules that register tables, figures and sections."""

import importlib
import pkgutil
import sys


def import_modules(package: str) -> None:
    for module in pkgutil.iter_modules(sys.modules[package].__path__):
        importlib.import_module(f"{package}.{module.name}")
