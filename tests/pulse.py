"""A sound card with no hardware: a PulseAudio null sink, which PortAudio sees as "testmic"."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.harness import until

MAP = "front-left,front-right,rear-left,rear-right,front-center,lfe"


class Pulse:
    def __init__(self, channels):
        self._folder = tempfile.TemporaryDirectory()  # Short, since it holds a socket.
        home = self._folder.name
        self._channels, self._map = (
            channels,
            ",".join(MAP.split(",")[:channels]) if channels > 1 else "mono",
        )
        self.env = os.environ | {
            "HOME": home,
            "XDG_RUNTIME_DIR": home,
            "PULSE_SERVER": f"unix:{home}/sock",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        }
        Path(home, ".asoundrc").write_text(
            'pcm.testmic { type pulse; device "mic.monitor"; '
            'hint { show on; description "test" } }\n'
        )
        options = [
            "-n",
            "--daemonize=no",
            "--exit-idle-time=-1",
            "--use-pid-file=no",
            "--disable-shm",
        ]
        socket = f"module-native-protocol-unix socket={home}/sock auth-anonymous=1"
        self._server = subprocess.Popen(
            ["pulseaudio", *options, "-L", socket], env=self.env, stderr=subprocess.DEVNULL
        )
        until(lambda: self._control("info").returncode == 0, "PulseAudio")
        self.plug_in()

    def plug_in(self):
        form = [
            "rate=16000",
            f"channels={self._channels}",
            "format=s16le",
            f"channel_map={self._map}",
        ]
        self._control(
            "load-module", "module-null-sink", "sink_name=mic", "norewinds=1", *form
        ).check_returncode()

    def unplug(self):
        self._control("unload-module", "module-null-sink").check_returncode()

    def play(self, path):
        command = ["paplay", "-d", "mic", f"--channel-map={self._map}", "--latency-msec=100", path]
        return subprocess.Popen(command, env=self.env)

    def close(self):
        self._server.terminate()
        self._server.wait()
        self._folder.cleanup()

    def _control(self, *arguments):
        return subprocess.run(["pactl", *arguments], env=self.env, capture_output=True)
