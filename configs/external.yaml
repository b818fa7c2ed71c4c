# Starts no sensor. Your own programs publish sensor.* to bus.input; docs/protocol.md says how.

sensors:
  microphone: {device: null}
  camera: {source: null}
