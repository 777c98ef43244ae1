import importlib
import pkgutil

import motifd


def test_every_module_imports_under_the_one_name():
    names = [module.name for module in pkgutil.walk_packages(motifd.__path__, "motifd.")]
    assert {"motifd.kernels", "motifd.store", "motifd.daemon", "motifd.clients"} <= set(names)
    for name in names:
        importlib.import_module(name)
