"""Results as data: dicts, pickles and pages, and the work on a whole database."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from conftest import TEA, kettle, words
from episodb import Client, Database, Episode, Filter, Rule, Step, Weights, errors, render_prompt


def one_of_each(memory):
    situation = {"task": "boil the kettle", "observation": "The kettle is full."}
    return [
        memory.continuations(**situation, goal=kettle("boiling"))[0],
        memory.suggest(**situation)[0],
        memory.similar("boil water")[0],
        memory.search("It whistles.")[0],
        memory.matches(kettle("full"))[0],
    ]


def test_a_hit_is_the_json_of_the_command(memory):
    following, suggested, similar, seen, matched = (hit.to_dict() for hit in one_of_each(memory))
    assert json.loads(json.dumps(following)) == following
    assert (following["episode"], following["step"], following["actions"]) == ("tea", 1, ["heat kettle"])
    assert following["actions_to_gain"] == 1 and following["preceding"][0]["thought"] == "water first"
    assert (suggested["action"], suggested["evidence"][0]["episode"]) == ("heat kettle", "tea")
    assert similar["actions"] == ["fill kettle", "heat kettle"] and len(similar["steps"]) == 3
    assert (seen["observation"], seen["action"], "state" in seen) == ("It whistles.", None, False)
    assert matched["state"] == [{"object": {"kettle": [{"level": "full"}]}}]
    assert all(hit.to_dict()["score"] == hit.score for hit in one_of_each(memory))


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_results_pickle_with_all_that_they_can_read(memory, protocol):
    hits = one_of_each(memory)
    back = pickle.loads(pickle.dumps(hits, protocol))
    assert back == hits == copy.deepcopy(hits) and len({*back, *hits}) == 5
    assert [type(hit) for hit in back] == [type(hit) for hit in hits] and hits[0] != hits[0].to_dict()
    assert render_prompt(back[:1]) == render_prompt(hits[:1]) and back[0].gain == hits[0].gain
    assert back[1].evidence == hits[1].evidence and back[2].episode.metadata == TEA.metadata
    assert np.array_equal(back[3].step.vector, hits[3].step.vector)

    episode, step, curve = pickle.loads(pickle.dumps([memory["tea"], hits[0].step, memory.rewards()[0]]))
    assert (episode.goal, step.position, step.reward) == (memory["tea"].goal, 1, 0.5)
    assert curve.episode.id == "tea" and curve.positions == [0, 1, 2]


def test_a_pickle_needs_neither_the_file_nor_the_embedder(memory, path):
    pickled = pickle.dumps(memory.search("It whistles.", k=1))
    path.unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[0].episode.task)"
    done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, check=True)
    assert done.stdout == b"boil the kettle\n" and b"cellar" not in pickled


def test_episodes_come_in_pages_that_survive_a_compaction():
    memory = Database(embedder=None)
    memory.insert(*(Episode(name) for name in "edcba"))
    page = memory.episodes(limit=2)
    memory.delete_where(Filter(episodes=["e", "d"]))
    memory.compact()
    assert [episode.id for episode in page + memory.episodes(after=page[-1].cursor, limit=2)] == list("edcb")
    assert next(iter(memory)).id == "c"
    assert pickle.loads(pickle.dumps(memory.episodes()[2])).cursor == memory.episodes()[2].cursor


def test_nothing_is_shown_as_rust_would(memory):
    assert (
        repr(Filter(outcome=(0.5, None), metadata={"a": 1}))
        == "Filter(outcome=(0.5, None), metadata={'a': 1})"
    )
    assert repr(Rule(strict=True)) == "Rule(paper=False, one_to_one=False, strict=True)"
    assert repr(Weights(task=0.1)) == "Weights(task=0.1)"
    assert (
        repr(Client("http://localhost/v1", "tiny", key="secret")) == "Client('http://localhost/v1', 'tiny')"
    )
    for wrong in [None, {"a": None}, [[1]], object(), [object()]]:
        with pytest.raises(TypeError, match=r"^metadata must be a string, number or bool, not \w+") as raised:
            Filter(metadata={"room": wrong if not isinstance(wrong, dict) else [wrong]})
        assert "::" not in str(raised.value) and "variant" not in str(raised.value)


def test_a_diagnosis_names_the_argument_that_differs(path, tmp_path):
    memory = Database(path, embedder=words)
    for id, amount, outcome in ("won", 25, 1), ("lost", 250, 0):
        steps = [
            Step("Hello", "refund {}"),
            Step("Error: no amount", f'refund {{"amount":{amount}}}'),
            Step("Refunded"),
        ]
        memory.insert(Episode(id, f"refund me, says {id}", steps, outcome=outcome, metadata={"case": 7}))
    assert memory.diagnose().divergences == []

    found = memory.diagnose(task_keys=["case"])
    [divergence], [tool], [task] = found.divergences, found.tools, found.tasks
    assert (divergence.kind, divergence.argument, divergence.count) == ("arguments", "amount", 1)
    assert (divergence.runs[0].failed.step, divergence.runs[0].arguments[0].failed) == (1, "250")
    assert (tool.calls, tool.commonest_errors[0].count, tool.used.succeeded) == (4, 2, 1)
    assert (task.name, task.runs) == ("case=7", ["won", "lost"])
    assert memory.snapshot().diagnose(filter=Filter(failed=True)).outcomes.episodes == 1

    memory.report(tmp_path / "cases.html", task_keys=["case"])
    assert divergence.summary in (tmp_path / "cases.html").read_text()
    with pytest.raises(errors.InputError, match="no episode has"):
        memory.diagnose(task_keys=["nothing"])


def test_evaluations_and_the_report(path, tmp_path):
    memory = Database(path, embedder=words)
    steps = [
        Step("The kettle is empty.", "fill kettle", state=kettle("empty"), progress=0),
        Step(state=kettle("full"), progress=1),
    ]
    memory.insert(*(Episode(id, "make tea", steps, goal=kettle("full"), metadata={"day": id}) for id in "ab"))
    for found in memory.eval_next(weights=Weights(state=0)), memory.snapshot().eval_suggest(group_by="day"):
        assert (found.action_accuracy, found.steps, found.unanswered) == (1, 2, 0)
    found = memory.eval_reward(representation="objects", progress=True)
    assert (found.representation, found.tasks, found.epic_raw) == ("objects", 1, None) and found.epic < 1e-3
    with pytest.raises(errors.InputError, match="no such episodes"):
        memory.eval_reward(filter=Filter(failed=True))

    written = memory.report(tmp_path / "tea.html", name="Two teas", max_episodes=1)
    assert (written.episodes, written.left_out) == (1, 1) and "Two teas" in (
        tmp_path / "tea.html"
    ).read_text()
    with pytest.raises(errors.StorageError, match="not a report"):
        memory.report(path)
