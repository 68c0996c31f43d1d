"""What holds for every hardware unit."""

import re
from importlib import import_module
from pkgutil import iter_modules

import pytest

from tinyde_hls import kernels
from tinyde_hls.backends.rendering import TEMPLATES
from tinyde_hls.kernels.common.unit import Unit

NAMES = sorted({module.name for module in iter_modules(kernels.__path__)} - {"common", "operators"})
CPP = "".join(header.read_text() for header in (TEMPLATES / "hls" / "lib").glob("*.h"))


@pytest.mark.parametrize("name", NAMES)
def test_a_module_holds_one_whole_unit_with_its_verilog_and_its_cpp(name):
    module = import_module(f"{kernels.__name__}.{name}")
    own = [
        kind for kind in vars(module).values() if getattr(kind, "__module__", "") == module.__name__
    ]
    units = [kind for kind in own if isinstance(kind, type) and issubclass(kind, Unit)]
    assert sum(not unit.__abstractmethods__ for unit in units) == 1
    # The adders' Verilog is generated, and Vitis builds its own flow control.
    assert (TEMPLATES / "verilog" / "lib" / f"tde_{name}.sv").exists() == (name != "adders")
    assert bool(re.search(rf"\bvoid {name}\(", CPP)) == (name not in ("fifo", "slice", "valve"))
