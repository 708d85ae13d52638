"""What sets each kind of sensor apart. `presets` fits its front end."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sensor:
    title: str
    #: The options of `train` that its front end takes.
    options: tuple[str, ...] = ("window", "hop")
    #: The least size of its projection. A stream's axes are dear, and a sniff's or a row's are not.
    dims: int = 24
    #: Its frames follow each other in time.
    timed: bool = True
    #: Its amplitude is effort, which `strength` reports and novelty forgives.
    muscle: bool = False
    #: Its electrodes pick up mains hum.
    hums: bool = False
    #: Its labels only mark exposures, and its columns on the room are no signal.
    gas: bool = False
    #: A model of one class, which flags all that is unlike it, is no mistake.
    one_class: bool = False


_FILTERED = ("window", "hop", "mains", "features", "band")
SENSORS = {
    "emg": Sensor("EMG", (*_FILTERED, "ring"), dims=10, muscle=True, hums=True),
    "envelope": Sensor("EMG envelope", muscle=True),
    "enose": Sensor("E-nose", gas=True),
    "audio": Sensor("Audio", _FILTERED, dims=16, one_class=True),
    "table": Sensor("Table", (), timed=False),
}
MAINS = ("50", "60", "off")
