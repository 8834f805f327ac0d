"""Tests that need a browser or a large extra skip for users, and fail in CI."""

import importlib.util
import os

import pytest


def require(present, reason):
    if not present:
        if os.environ.get("CI"):
            pytest.fail(f"CI must not skip: {reason}", pytrace=False)
        pytest.skip(reason, allow_module_level=True)


def require_module(module, extra):
    require(importlib.util.find_spec(module), f'needs {module}: pip install -e ".[{extra}]"')
