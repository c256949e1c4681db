"""Loads the hook, and then the sitecustomize that this one hides."""
import os
import sys

if sys.version_info >= (3, 6):
    import importlib.machinery
    import importlib.util

    import ooda_report  # noqa: F401

    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec(__name__, [p for p in sys.path if p != here])
    if spec:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])
