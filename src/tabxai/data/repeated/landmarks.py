"""A data set's rows at landmarks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tabxai.core.arrays import Array
from tabxai.data.repeated.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Landmarks:
    timeline: Timeline
    times: Array  # per row
    # By test, rows × (how often it was measured, how long ago it last was). No model gets these.
    recording: Mapping[str, Array]

    def take(self, rows: Array) -> "Landmarks":
        recording = {name: values[rows] for name, values in self.recording.items()}
        return replace(self, times=self.times[rows], recording=recording)
