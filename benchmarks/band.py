"""A band that is worn all day, on the integer path: `python -m benchmarks.band [PART ...]`.

Each cell is the mean over people, and then the worst of them.
"""

import logging
import sys
from dataclasses import replace

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import edge_rbf
from benchmarks import peers
from benchmarks.datasets import arrays
from benchmarks.markdown import table
from edge_rbf.evaluation.control import control
from edge_rbf.export.c_tables import tables
from edge_rbf.model.decisions import vote
from edge_rbf.recordings.recording import Recording
from firmware_export.boards import board
from firmware_export.chip import Chip
from firmware_export.measure import header_size, steps_image

SEEDS = range(3)
UNMOVED = ("emg_myo", "emg_3dc", "emg_3dc_more")


def people(name):
    return np.unique(arrays(name)["subject"]).tolist()


def takes(name, **wanted):
    """The trials whose facts match. A continuous one has its cues as labels."""
    data = arrays(name)
    found = []
    for i in np.flatnonzero(np.all([np.isin(data[fact], values) for fact, values in wanted.items()], axis=0)):
        frames, names = data["x"][i, : data["length"][i]], data["class_names"]
        labels = (
            {"frame_labels": names[data["cue"][i, : len(frames)]]}
            if "cue" in data
            else {"label": names[data["y"][i]]}
        )
        fields = {"rep": str(data["rep"][i])} if "rep" in data else {}
        found.append(
            Recording(frames, rate=float(data["sample_rate"]), source=f"{name}/{i}", fields=fields, **labels)
        )
    return [recording for recording in found if len(recording.frames) > recording.rate / 2]


def joined(recordings, seed=None):
    """One stream, in random order if there is a seed. Its labels are only there to be scored against."""
    if seed is not None:
        recordings = [recordings[i] for i in np.random.default_rng(seed).permutation(len(recordings))]
    labels = [
        np.full(len(r.frames), r.label) if r.frame_labels is None else r.frame_labels for r in recordings
    ]
    frames = np.concatenate([r.frames for r in recordings])
    return Recording(frames, rate=recordings[0].rate, frame_labels=np.concatenate(labels))


def later(decisions, rows):
    return replace(decisions, **{name: v[rows] for name, v in vars(decisions).items() if v is not None})


def right(decisions, since=0.0):
    """The percentages of `nearest` and of `label` that are right."""
    rows = (decisions.truth != "") & (decisions.time > since)
    return [100 * np.mean((said == decisions.truth)[rows]) for said in (decisions.nearest, decisions.label)]


def cells(scores, *worst):
    """`scores` is `[person, figure]`, and `worst` says for each figure which way is bad."""
    return [
        f"{np.mean(column):.1f} ({pick(column):.1f})"
        for column, pick in zip(np.transpose(scores), worst, strict=True)
    ]


def rounds(recordings, numbers, seed):
    """Cut in the middle of each rest, and joined so that each round makes each gesture once."""
    random, pieces = np.random.default_rng(seed), []
    cued = [r for r in recordings if len(r.runs()) > 1]
    for number in numbers:
        for i in random.permutation(len(cued)):
            rests = cued[i].runs()[2 * number : 2 * number + 3 : 2]
            pieces.append(cued[i].cut(*(rest.start + len(rest.frames) // 2 for rest in rests)))
    return pieces


def peer_actions(known, stream):
    """Hudgins LDA, trained on each cue less its first second, with rejection below 0.9 and a vote of five."""
    settled = [run.cut(round(run.rate), len(run.frames)) for r in known for run in r.runs()]
    lda = LinearDiscriminantAnalysis().fit(*peers.emg_features(settled, "hudgins"))
    chances = lda.predict_proba(peers.emg_features([stream], "hudgins")[0])
    rest = list(lda.classes_).index("rest")
    ballots = np.where(chances.max(axis=1) < 0.9, rest, chances.argmax(axis=1))
    winners = vote(ballots, ballots < 0, 0 * ballots, 5)[0]
    return np.where(winners == rest, "", lda.classes_[winners])


def control_scores(known, tested, numbers, unscored):
    model, scores = edge_rbf.train(known, ring=True), []
    for seed in SEEDS:
        pieces = rounds(tested, numbers, seed)
        stream, since = (
            joined(pieces),
            sum(len(piece.frames) for piece in pieces[: 7 * unscored]) / model.rate,
        )
        ours = edge_rbf.predict(model, stream, "int")
        frozen = edge_rbf.predict(model, stream, "int", frozen=True)
        rivals = [ours, frozen, replace(ours, action=peer_actions(known, stream))]
        found = [
            control(later(each, each.time > since), "rest", model.front.hop / model.rate) for each in rivals
        ]
        scores.append([[100 * each.held, each.strays_per_minute, each.onset_ms or np.nan] for each in found])
    return np.mean(scores, axis=0)


def control_table():
    name, same, again = "emg_continuous", [], []
    for person in people(name):
        first, second = (takes(name, subject=person, session=session) for session in (0, 1))
        halves = [[r.cut(0, len(r.frames) // 2) for r in wearing] for wearing in (first, second)]
        both = [
            control_scores(half, whole, (3, 4), 0)
            for half, whole in zip(halves, (first, second), strict=True)
        ]
        same.append(np.mean(both, axis=0))
        again.append(control_scores(first, second, range(5), 2))
    rows = [
        [title, who, *cells(np.array(scores)[:, i], np.min, np.max, np.max)]
        for title, scores in (("Same wearing", same), ("Worn again", again))
        for i, who in enumerate(("edge-rbf", "the same, frozen", "Hudgins LDA"))
    ]
    table(["Control", "", "Delivered, %", "Strays a minute", "Onset, ms"], rows)


def turned():
    name, frozen, followed, taught = "emg_electrode_shift", [], [], []
    for person in people(name):
        model = edge_rbf.train(takes(name, subject=person, session=0), ring=True)
        streams = [joined(takes(name, subject=person, session=[1, 2]), seed) for seed in range(6)]
        for scores, is_frozen in ((frozen, True), (followed, False)):
            found = [edge_rbf.predict(model, stream, "int", frozen=is_frozen) for stream in streams]
            scores.append(np.mean([right(each, each.time[-1] / 2) for each in found], axis=0))
        lessons, tests = (takes(name, subject=person, session=1, rep=rep) for rep in (0, 1))
        models = [model.teach(lesson, recalibrate=True) for lesson in lessons if lesson.label != "no_motion"]
        taught.append(np.mean([right(edge_rbf.predict(each, tests, "int")) for each in models], axis=0))
    rows = {"Frozen": frozen, "Followed, with no labels": followed, "One gesture taught": taught}
    table(
        ["Band turned, %", "`nearest`", "`label`"], [[k, *cells(v, np.min, np.min)] for k, v in rows.items()]
    )


def faults_of(count, rate, full_scale, random):
    hum = {mains: np.sin(2 * np.pi * mains * np.arange(count) / rate + 1) for mains in (50, 60)}
    return {
        "Constant": np.full(count, 100),
        **{f"Clipped hum, {mains} Hz": 2 * full_scale * wave for mains, wave in hum.items()},
        "Noise": random.normal(0, full_scale / 3, count),
    }


def electrode():
    name, found, random = "emg_effort", {}, np.random.default_rng(0)
    for person in people(name):
        model = edge_rbf.train(takes(name, subject=person, rep=[1, 2]))
        stream = joined(takes(name, subject=person, rep=3), seed=person)
        healthy = right(edge_rbf.predict(model, stream, "int"), since=2)[1]
        for fault, values in faults_of(len(stream.frames), stream.rate, 32767, random).items():
            scores = []
            for channel, channel_name in enumerate(model.channels):
                frames = stream.frames.copy()
                frames[:, channel] = np.clip(np.round(values), -32767, 32767)
                broken = replace(stream, frames=frames)
                ours, frozen = (edge_rbf.predict(model, broken, "int", frozen=each) for each in (False, True))
                named = ours.faults == channel_name
                lost = [healthy - right(each, since=2)[1] for each in (frozen, ours)]
                scores.append([*lost, 100 * named[ours.time > 1].mean(), ours.time[named.argmax()]])
            found.setdefault(fault, []).append(np.mean(scores, axis=0))
    rows = [[fault, *cells(scores, np.max, np.max, np.min, np.max)] for fault, scores in found.items()]
    table(["One bad channel", "Points lost, frozen", "Points lost", "Named, %", "Named after, s"], rows)


def false_alarms():
    """Healthy windows that name a fault, after a change of effort or of wearing."""
    cases = {
        "Trained on all efforts": ("emg_effort", {"rep": [1, 2]}, {"rep": [3, 4]}),
        "Trained on gentle effort": ("emg_effort", {"effort": 20}, {"effort": [50, 80]}),
        "Trained on firm effort": ("emg_effort", {"effort": 80}, {"effort": [20, 50]}),
        **{
            name: (name, {"session": 0}, {"session": [1, 2]})
            for name in (*UNMOVED, "emg_electrode_shift", "emg_continuous")
        },
    }
    rows = []
    for title, (name, known, tested) in cases.items():
        shares = []
        for person in people(name):
            model = edge_rbf.train(takes(name, subject=person, **known))
            stream = joined(takes(name, subject=person, **tested), seed=person)
            shares.append([100 * np.mean(edge_rbf.predict(model, stream, "int").faults != "")])
        rows.append([title, *cells(shares, np.max)])
    table(["Healthy channels", "Windows with a fault, %"], rows)


def after(model, before, seconds, stream):
    """The points of `nearest` and `label` that a stream loses by coming after this much of something else."""
    lead = joined(before).frames
    lead = np.resize(lead, (round(seconds * model.rate), lead.shape[1]))
    whole = joined([Recording(lead, "", model.rate), stream])
    return np.subtract(
        right(edge_rbf.predict(model, stream, "int")), right(edge_rbf.predict(model, whole, "int"))
    )


def harm():
    found = {}
    for name, person in ((each, person) for each in UNMOVED for person in people(each)):
        known, tested = (takes(name, subject=person, session=session) for session in (0, [1, 2]))
        plain, ring = edge_rbf.train(known), edge_rbf.train(known, ring=True)
        title, stream = name.removesuffix("_more"), joined(tested, seed=person)
        for how, recordings in (("each recording alone", tested), ("as one stream", stream)):
            scores = [right(edge_rbf.predict(model, recordings, "int")) for model in (plain, ring)]
            found.setdefault(f"`--ring` on {title}, {how}", []).append(np.subtract(*scores))
        if name != "emg_myo":
            continue
        gestures = [label for label in ring.labels if label != "neutral"]
        gesture = gestures[person % len(gestures)]
        rest, held = ([r for r in tested if r.label == label] for label in ("neutral", gesture))
        without = edge_rbf.train([r for r in known if r.label != gesture], ring=True)
        others = joined([r for r in tested if r.label != gesture], seed=person)
        found.setdefault("After an hour of rest", []).append(after(ring, rest, 3600, stream))
        found.setdefault("After an hour of one gesture", []).append(after(ring, held, 3600, stream))
        found.setdefault("After a minute of an untaught one", []).append(after(without, held, 60, others))
    table(["Points lost", "`nearest`", "`label`"], [[k, *cells(v, np.max, np.max)] for k, v in found.items()])


def cost():
    """Every decision on a turned band, since the follower's work differs from one to the next."""
    known, target, rows = takes("emg_myo", subject=0, session=0), board("stm32f4"), []
    frames = np.roll(joined(takes("emg_myo", subject=0, session=1), seed=0).frames[:16000], 3, axis=1)
    for title, ring in (("At default settings", False), ("With `--ring`", True)):
        model = edge_rbf.train(known, ring=ring)
        image, counts, stack = steps_image(tables(model), target), [], 0
        for flat in ([], [2], [2, 5]):
            samples, chip = model.front.samples(frames).astype("<i2"), Chip(image.path)
            samples[len(samples) // 2 :, flat] = 0
            chip.call("begin")
            chip.call("restart")
            counts.append([])
            for block in np.split(samples, len(samples) // model.front.hop):
                chip.write("frames", block.tobytes())
                call = chip.call("decision")
                counts[-1].append(call.instructions)
                stack = max(stack, call.stack_bytes)
        ram = header_size(tables(model), target).ram_bytes + stack
        rows.append([title, round(np.mean(counts[0][5:])), max(counts[0]), np.max(counts[1:]), ram])
    table(["M4F", "Mean instructions", "Most", "Most with bad channels", "RAM with stack"], rows)


PARTS = {
    "control": control_table,
    "turned": turned,
    "electrode": electrode,
    "alarms": false_alarms,
    "harm": harm,
    "cost": cost,
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
