"""The search by words."""

import pickle

import pytest
from episodb import Database, Episode, Filter, Model, Step, errors


@pytest.fixture
def logs():
    memory = Database(embedder=Model("builtin"))
    steps = [Step(action="flake8 a.py"), Step(observation="naïve.py: E999 bad indent", action="edit")]
    memory.insert(Episode("lint", "fix the style", steps=steps))
    memory.insert(Episode("trip", "fix the booking", outcome=0))
    return memory


def test_a_hit_has_its_field_its_snippet_and_what_came_next(logs):
    [hit] = logs.search_text("e999", words=True)
    assert (hit.episode.id, hit.step.position, hit.field, hit.next_action) == (
        "lint",
        1,
        "observation",
        "edit",
    )
    assert hit.snippet == "naïve.py: E999 bad indent"
    assert pickle.loads(pickle.dumps(hit)).to_dict() == hit.to_dict()


def test_fields_and_filters_narrow_it(logs):
    [hit] = logs.search_text("fix", fields=["task"], filter=Filter(failed=True))
    assert (hit.episode.id, hit.step) == ("trip", None)
    assert logs.search_text("fix", fields=["action"], words=True) == []
    with pytest.raises(errors.InputError, match="colour"):
        logs.search_text("fix", fields=["colour"])
