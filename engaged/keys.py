"""CURVE keys, which encrypt the bus and say who may use it once it leaves the loopback address.

A machine's folder holds its own pair, `own.key` and `own.key_secret`. The daemon's also has
`allowed/`, with each other machine's `own.key` under any name; theirs have the daemon's as
`daemon.key`.
"""

import os
from pathlib import Path

import zmq
from zmq import auth

from engaged.errors import InputError, blaming

OWN = "own"
ALLOWED = "allowed"
DAEMON = "daemon.key"


def create_keys(folder: Path) -> Path:
    """Returns the public key's file."""
    public = folder / f"{OWN}.key"
    if public.exists() or public.with_suffix(".key_secret").exists():
        raise InputError(f"{folder}: holds keys already, which are never overwritten")
    with blaming(folder):
        umask = os.umask(0o077)
        try:
            (folder / ALLOWED).mkdir(parents=True, exist_ok=True)
            auth.create_certificates(folder, OWN)
        finally:
            os.umask(umask)
    return public


def guard(socket: zmq.Socket[bytes], folder: Path) -> None:
    """Whatever the socket binds from now on is encrypted. `allowed_keys` must be checked too."""
    socket.curve_publickey, socket.curve_secretkey = _own_pair(folder)
    socket.curve_server = True


def allowed_keys(folder: Path) -> set[bytes]:
    """The daemon's own is among them, so that commands on its machine can reach it."""
    others = {_read(path)[0] for path in (folder / ALLOWED).glob("*.key")}
    if not others:
        raise InputError(
            f"{folder / ALLOWED}: holds no .key file, so no other machine could connect"
        )
    return others | {_own_pair(folder)[0]}


def introduce(socket: zmq.Socket[bytes], folder: Path) -> None:
    """Whatever the socket connects to from now on must be the daemon, and is told who this is."""
    public, socket.curve_secretkey = _own_pair(folder)
    socket.curve_publickey, daemon = public, folder / DAEMON
    is_daemon = not daemon.exists() and any((folder / ALLOWED).glob("*.key"))
    socket.curve_serverkey = public if is_daemon else _read(daemon)[0]


def _own_pair(folder: Path) -> tuple[bytes, bytes]:
    public, secret = _read(path := folder / f"{OWN}.key_secret")
    if not secret:
        raise InputError(f"{path}: holds no secret key")
    return public, secret


def _read(path: Path) -> tuple[bytes, bytes | None]:
    if not path.is_file():
        raise InputError(f"{path}: is missing; see `engaged keys --help`")
    try:
        with blaming(path):
            public, secret = auth.load_certificate(path)
    except ValueError:
        public = b""
    if len(public) != 40:
        raise InputError(f"{path}: is not a key made by `engaged keys`")
    return public, secret
