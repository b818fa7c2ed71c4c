# A Kinect v2 on Windows, with its own four microphones. docs/sensors.md says how to check one.

sensors:
  kinect: true
  microphone:
    # Turn off Windows' audio enhancements for this input, or the whole sensor keeps reconnecting.
    device: Xbox NUI Sensor
    rate_hz: 16000
    channels: 4  # Their positions are not published, so they are averaged and form no beam.
