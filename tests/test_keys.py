import shutil

import pytest
import zmq

from engaged.client import Client
from engaged.keys import introduce
from engaged.runtime import ports
from tests.harness import free_ports, refusal, run, settings_file


@pytest.fixture
def folders(tmp_path):
    for name in ("daemon", "friend", "stranger"):
        run("keys", tmp_path / name)
    shutil.copy(tmp_path / "friend/own.key", tmp_path / "daemon/allowed/friend.key")
    for name in ("friend", "stranger"):
        shutil.copy(tmp_path / "daemon/own.key", tmp_path / name / "daemon.key")
    return tmp_path


def test_keys_are_private_and_never_replaced(folders):
    assert (folders / "daemon/own.key_secret").stat().st_mode & 0o077 == 0
    assert "never overwritten" in refusal("keys", folders / "daemon")


def test_an_open_address_is_refused_without_keys_or_without_anybody_allowed(folders):
    address = {"input": "tcp://192.0.2.1:7811"}
    assert "needs keys" in refusal("run", "-c", settings_file(folders, bus=address)[0])
    assert "holds no .key file" in refusal(
        "run", "-c", settings_file(folders, bus=address | {"keys": "stranger"})[0]
    )


def test_only_allowed_keys_get_through_a_guarded_port(folders, config, monkeypatch):
    """The ports are guarded as open ones would be, but stay on loopback."""
    monkeypatch.setattr(ports, "is_loopback", lambda endpoint: False)
    names = ("output", "input", "control")
    bus = {name: f"tcp://127.0.0.1:{port}" for name, port in zip(names, free_ports(3), strict=True)}
    hub = ports.Ports(config.changed(bus=bus | {"keys": str(folders / "daemon")}).bus)
    with zmq.Context() as context:
        context.linger = 0
        sockets = {
            name: context.socket(zmq.DEALER) for name in ("keyless", "stranger", "friend", "daemon")
        }
        for name, socket in sockets.items():
            if name != "keyless":
                introduce(socket, folders / name)
            socket.connect(bus["control"])
            socket.send(name.encode())
        with Client(hub.local_endpoints["control"]) as own_process:
            own_process.status()
        heard = []
        while hub.control.poll(1000):
            heard.append(hub.control.recv_multipart()[-1])
        context.destroy()
    hub.close()
    assert sorted(heard) == [b"daemon", b"friend", b"\x81\xa2op\xa6status"]
