"""Models, recordings and comparisons that the tests of the link share."""

import functools
from dataclasses import fields, replace

import numpy as np
import pytest

import edge_rbf
from edge_rbf import simulate
from edge_rbf.model.decisions import Raw
from edge_rbf.runner.host import HostRunner


@functools.cache
def hand():
    return edge_rbf.train(simulate.emg(["rest", "fist", "open"], seconds=1.5), sensor="emg")


@functools.cache
def nose():
    """Each of its sniffs is started by hand. test_sniffs.py has one that finds them."""
    model = edge_rbf.train(simulate.enose(["coffee", "tea", "lemon"], frames=20), sensor="enose")
    return replace(model, front=replace(model.front, detector=None))


@functools.cache
def wide_table():
    return edge_rbf.train(wide_rows(0), sensor="table")


def wide_rows(seed, labels="abc"):
    """Rows of 130 columns that need four bytes each, so that one spans ten small packets."""
    noise = np.random.default_rng(seed).normal(size=(len(labels), 20, 130))
    centres = [np.random.default_rng(ord(label)).normal(size=130) for label in labels]
    return [
        edge_rbf.Recording(np.round((rows + centre) * 1e6), label)
        for rows, centre, label in zip(noise, centres, labels, strict=True)
    ]


def gesture(name, seconds=1.5, seed=1):
    return simulate.emg([name], repetitions=1, seconds=seconds, seed=seed)


def on_host(model, frames):
    return HostRunner(model, "int").feed(frames).raw


def assert_same(got, expected):
    assert len(expected.nearest)
    for field in fields(Raw):
        np.testing.assert_array_equal(getattr(got, field.name), getattr(expected, field.name), field.name)


@pytest.fixture(autouse=True, name="copies")
def copies_fixture(tmp_path, monkeypatch):
    """The folder that copies of a board's learning go to."""
    monkeypatch.setenv("EDGE_RBF_BACKUPS", str(tmp_path / "copies"))
    return tmp_path / "copies"
