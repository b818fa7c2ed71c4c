"""Which channel of a sound device is what, from the settings and the boards' presets."""

from dataclasses import dataclass

from engaged.config import MicrophoneSettings
from engaged.protocol.messages import Position


@dataclass(frozen=True)
class Layout:
    channels: list[int] | None = None
    reference_channel: int | None = None
    positions_m: list[Position] | None = None


def _flat(*positions_mm: tuple[float, float]) -> list[Position]:
    """A board lying face up, with its own y axis pointing where the camera does."""
    return [(x / 1000, 0, y / 1000) for x, y in positions_mm]


PRESETS = {
    "respeaker-usb": Layout([1, 2, 3, 4], 5, _flat((-32, 0), (0, -32), (32, 0), (0, 32))),
    "respeaker-4-hat": Layout(
        [0, 1, 2, 3], None, _flat((-40.5, 0), (0, 40.5), (40.5, 0), (0, -40.5))
    ),
    "respeaker-6-hat": Layout(
        [0, 1, 2, 3, 4, 5],
        None,
        _flat((-23.2, 40.1), (-46.3, 0), (-23.2, -40.1), (23.2, -40.1), (46.3, 0), (23.2, 40.1)),
    ),
}


def layout_of(settings: MicrophoneSettings) -> Layout:
    preset = PRESETS[settings.preset] if settings.preset else Layout()
    reference_channel = settings.reference_channel
    reference_channel = preset.reference_channel if reference_channel is None else reference_channel
    if settings.processed_channel is not None:
        return Layout([settings.processed_channel], reference_channel)
    return Layout(
        settings.channels or preset.channels,
        reference_channel,
        settings.positions_m or preset.positions_m,
    )


def channels_needed(settings: MicrophoneSettings) -> int:
    """How many channels a device must give for the layout to find all of its own."""
    layout = layout_of(settings)
    extra = [] if layout.reference_channel is None else [layout.reference_channel]
    unnamed = 0 if layout.channels else len(layout.positions_m or [None]) + len(extra)
    return max([unnamed, *(1 + channel for channel in (*(layout.channels or ()), *extra))])
