"""A program that imports Spider once, and forks to run each `spider` command. `processes.py` is its client.

Each request is four descriptors: a socket, and the command's stdin, stdout and stderr. The socket brings one line of
JSON, and takes two lines back: the command's process id, and later its exit status.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import socket
import sys
import threading
from contextlib import suppress

import spider_cli

_NO_COMMANDS = ("spider_cli.__main__", "spider_cli.pytest_plugin")
_IMPORTED_LATE = ("psutil", "psycopg", "rich.cells", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite")


def import_spider():
    found = [each.name for each in pkgutil.walk_packages(spider_cli.__path__, "spider_cli.")]
    for name in (*found, *_IMPORTED_LATE):
        if name not in _NO_COMMANDS:
            importlib.import_module(name)


def next_request(requests):
    """Returns only in a child, with the request's descriptors."""
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            return descriptors
        for each in descriptors:
            os.close(each)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


def become_command(channel, streams):
    """Returns only in a child. The parent stays to report how it ends, which only a parent can know."""
    with channel, channel.makefile("rb") as lines:
        request = json.loads(lines.readline())
        for number, each in enumerate(streams):
            os.dup2(each, number)
            os.close(each)
        if pid := os.fork():
            os.closerange(0, 3)
            with suppress(OSError):
                channel.sendall(b"%d\n" % pid)
                channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.path.insert(0, request["cwd"])  # as `python -m` does
    sys.argv[1:] = request["arguments"]


def run_command():
    """Ends as Python does, but for taking the modules apart, which costs more than most commands."""
    try:
        spider_cli.main()
    except SystemExit as ending:
        if not isinstance(status := ending.code or 0, int):
            raise
    else:
        return
    threading._shutdown()
    atexit._run_exitfuncs()
    gc.collect()  # what was left open complains now
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    gc.disable()
    import_spider()
    gc.freeze()  # so that no child's collector copies all the memory that it shares
    gc.enable()
    first, *others = next_request(socket.socket(fileno=int(sys.argv[1])))
    become_command(socket.socket(fileno=first), others)
    run_command()
