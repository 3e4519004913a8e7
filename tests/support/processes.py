"""Asking about processes that may end at any moment."""

from contextlib import suppress

import psutil


def those_that(holds, processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if holds(process):
                found.append(process)
    return found


def alive(processes):
    return those_that(lambda p: p.is_running() and p.status() != psutil.STATUS_ZOMBIE, processes)


def named(start, processes):
    return those_that(lambda process: process.name().startswith(start), processes)
