"""The search for secret files keeps its listings, and still misses nothing."""

import os

import pytest

from gptcompact import files
from gptcompact.secrets.files import SecretFinder


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/app/settings").mkdir(parents=True)
    return tmp_path / "project"


def test_a_new_file_is_found_in_a_folder_that_was_listed_before(project, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_GRAIN_NS", 0)
    finder, secret = SecretFinder(500, deep=True), project / "app/settings/.env"
    assert finder.find(project) == ([], 2)
    listed = secret.parent.stat().st_ctime_ns
    secret.touch()
    while secret.parent.stat().st_ctime_ns == listed:  # The clock has not ticked yet.
        secret.parent.touch()
    assert finder.find(project) == ([secret], 3)


@pytest.mark.parametrize(("grain", "listings"), [(0, 3), (10**12, 6)])
def test_only_a_young_folder_is_listed_again(project, monkeypatch, grain, listings):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(files, "_CLOCK_GRAIN_NS", grain)
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    finder = SecretFinder(500, deep=True)
    assert finder.find(project) == finder.find(project)
    assert len(listed) == listings
