# Every setting, with its default. Your own file (engaged run -c FILE) needs only what differs.
# Paths are relative to the file that names them. Positions are metres in the sensor's frame:
# x to the image's right, y down, z away from the sensor.

bus:
  output: tcp://127.0.0.1:7810  # subscribe here
  input: tcp://127.0.0.1:7811  # publish sensor.* here
  control: tcp://127.0.0.1:7812  # turn edges and questions
  keys: null  # a folder from `engaged keys`; any address but loopback needs it

monitor:
  port: 7813  # the live page and /metrics, on 127.0.0.1 only; null turns them off

sensors:
  microphone:
    device: auto  # the system's default, a part of a name from `engaged doctor`, or null for none
    rate_hz: null  # null takes 16000 if the device has it
    channels: null  # how many to capture; null takes as many as `microphone` below refers to
  loopback:  # a device that hears what the loudspeaker plays, as the echo reference
    device: null
    rate_hz: null
    channels: null
  camera:
    source: auto  # the first camera, a camera's number, a file, a stream's URL, or null for none
    field_of_view_deg: 65  # across the longer side of the picture; it sets distances and angles
    mirrored: false
    size_px: [1280, 720]  # asked of a camera; finds faces to 3 m
  kinect: false  # a Kinect v2, on Windows; start from configs/kinect.yaml
  face_models: null  # a folder with the face tracker's files; null fetches them once into a cache

turns:
  # Where turns come from until a dialogue manager gives one. robot_audio: the robot's sound.
  # windows: every recent_s. client: nowhere. auto: its sound, or windows in a replay that has none.
  source: auto
  pause_s: 1.0  # with robot_audio, a silence this long ends a turn
  max_s: 600  # a turn left open ends itself after this long
  reaction_s: 1.5  # engagement.settled also counts this long after the turn
  recent_s: 15  # engagement.recent covers this much listening, across turns
  deadline_s: 0.3  # a turn is answered this soon after its end, whatever has failed

microphone:
  # True if the robot's voice cannot reach it: a headset, or a board that cancels echo itself.
  # Otherwise, with no reference, a turn that is mostly speech is taken as the robot's own.
  echo_free: false
  # A board's name fills in channels, reference and positions: respeaker-usb, respeaker-4-hat, respeaker-6-hat.
  preset: null
  channels: null  # which channels are microphones, from 0; null takes all but the reference
  reference_channel: null  # a channel that carries what the loudspeaker plays
  processed_channel: null  # listen only to this channel, which the board has cleared of echo
  positions_m: null  # [x, y, z] of each microphone from the array's center; null: no beam
  yaw_deg: 0  # how far the array is turned to the sensor's right from those positions

scene:
  robot_head_m: [0, 0, 0]
  robot_body_m: null  # only attention uses it; null is half a metre under the head
  objects_m: {}  # name: [x, y, z], for things that a turn may name as its targets
  min_confidence: 0.3  # a head tracked with less counts as not seen

voice:
  model: null  # a folder written by `engaged train voice`; null is the shipped one
  pause_s: 0.2  # a pause this long ends an utterance

nod:
  model: null  # a file written by `engaged train nod`; null is the shipped one
  min_s: 0.3  # shorter runs are not nods

gaze:
  radius_m: 0.3  # the head's ray must pass this close to the robot's head
  sustained_s: 10  # a look this long has a probability of one half
  bridge_s: 0.5  # shorter glances away do not end a look

engagement:
  model: null  # a file written by `engaged train engagement`; null is the shipped prior
  # A role or annotator of that model (the prior has default, guide and counselor), a weight for
  # each latent character such as [0.5, 0, 0, 0.5], or Big Five scores such as {extraversion: 6}.
  character: default
  threshold: 0.5  # `engaged` is true from this score up

attention:
  enabled: false  # publish event.attention_lapse
  model: null  # a file written by `engaged train attention`; null is the shipped prior
  merge_s: 0.2  # two fixations on one thing that are closer than this are one
  max_gap_s: 1.0  # a longer gap between fixations discards the unfinished 3-gram
  calibration_s: 120  # a person's own threshold is set from this much of their listening
  hold_off_s: 15  # the least time between two lapses of one person
  away_s: 6  # so long on neither the target nor the robot's head is a lapse too; null: never

hesitation:
  enabled: false  # publish state.answering after a turn that is marked as a question
  model: null  # a file written by `engaged train hesitation`; null is the shipped prior

motion:
  enabled: false  # publish robot.motion while the robot does not have the turn
  model: null  # a file written by `engaged train motion`; null is the shipped one
  max_deg: [10, 10, 6]  # yaw, pitch and roll, to either side
  max_deg_per_s: 60
  nod_scale: 4  # how many times as often to nod as one of three listeners in a meeting does

recording:
  folder: recordings  # where the record.start request writes; nothing is recorded unless asked
  sensors: true  # false keeps turns, events and scores, but no sound and no pose
  video: false  # true also keeps the camera's pictures, 15 a second
  rotate_mb: 1000  # past this size a recording goes on in a new file, after the turn
  max_mb: 20000  # past this size in all it stops; nothing is ever deleted
