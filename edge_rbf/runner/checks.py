"""What every lesson must pass before it is kept, on the host and on a board."""

from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Flags
from edge_rbf.errors import DataError, ModelError
from edge_rbf.frontend.health import CLIPPED_SHARE, pinned_share
from edge_rbf.model.channel_limits import measured
from edge_rbf.model.model import Model
from edge_rbf.recordings.columns import listing
from edge_rbf.runner.lesson import Lesson


def require_healthy(lesson: Lesson, out_of_limits: Flags) -> None:
    """`out_of_limits` are the channels whose windows gave them away. Their frames can tell more."""
    model = lesson.before
    takes = measured(
        [(label, np.concatenate(parts)) for label, parts in lesson.takes if sum(map(len, parts))]
    )
    if takes and not model.front.streaming:  # A few rows of each class say little by themselves.
        takes.append(np.concatenate(takes))
    shares = np.max([np.zeros(len(model.channels)), *map(pinned_share, takes)], axis=0)
    pinned = (shares > CLIPPED_SHARE) & (model.channel_limits.noisy > 0)
    for take in takes:
        out_of_limits = out_of_limits | model.channel_limits.wrong_frames(model.front, take)
    if (broken := pinned | out_of_limits).any():
        names = [model.channels[channel] for channel in np.flatnonzero(broken)]
        subject = f"Channel {names[0]} is" if len(names) == 1 else f"Channels {listing(names, 16)} are"
        fault = (
            "flat, clipped or far beyond the range of training" if out_of_limits.any() else "flat or clipped"
        )
        raise ModelError(
            f"{subject} {fault}, so the lesson would be of a broken sensor. Nothing was changed.",
            "Check the contact, the gain and the units. If the sensor is meant to read like this now, train again.",
        )


def require_learned(lesson: Lesson, label: str) -> None:
    if lesson.learned[label]:
        return
    if lesson.refused[label]:
        raise ModelError(
            f"Every window of {label!r} is far beyond the range that the model was trained for. Nothing was changed.",
            "Check the units and the sensor's gain, or train again.",
        )
    raise DataError(f"The lesson of {label!r} had no whole window, so nothing was learned.")


def settle(lesson: Lesson, draft: Model) -> Model:
    """What to keep of `draft`, the model with all the lesson's windows learned."""
    if not lesson.learned:
        return draft
    given = [lesson.labels.index(label) for label in lesson.learned]
    rest, threshold = draft.action.rest if draft.action else None, draft.threshold * draft.rejects
    head = draft.learner().settled(lesson.before.learner(), given, lesson.recalibrate, threshold, rest)
    if head is None:
        raise harmful(lesson)
    return replace(draft, head=head)


def harmful(lesson: Lesson) -> ModelError:
    return ModelError(
        "This lesson differs so much from what the model knows that the classes left out would get worse. "
        f"Still needed: {listing(lesson.left_out, len(lesson.left_out))}. Nothing was changed.",
        "Give a few recordings of each in the same lesson, or --forget them. If the sensor has changed, recalibrate.",
    )
