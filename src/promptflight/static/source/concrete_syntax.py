"""Parses with LibCST, whose native parser recurses once for each operator of a chain."""

import threading
from concurrent.futures import ThreadPoolExecutor

import libcst as cst

_STACK = 128 * 2**20
"""Bytes. On a main thread's stack a few thousand `+` in a row would end the process."""


def parse_module(source: str) -> cst.Module:
    usual = threading.stack_size(_STACK)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(cst.parse_module, source).result()
    finally:
        threading.stack_size(usual)
