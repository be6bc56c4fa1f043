import episodb
import numpy as np
import pytest
from conftest import kettle
from episodb import Database, Episode, Filter, Rule, Step, Weights, errors


def test_continuations(memory):
    situation = {"task": "boil the pan", "observation": "The kettle is full.", "history": ["fill kettle"]}
    [hit] = memory.continuations(**situation)
    assert (hit.episode.id, hit.step.position, hit.actions) == ("tea", 1, ["heat kettle"])
    assert [step.position for step in hit.preceding + hit.steps] == [0, 1, 2]
    assert hit.score == pytest.approx(0.3 * hit.facets.task + 0.7) and hit.facets.state is None
    assert episodb.render_prompt([hit]).startswith('1. task "boil the kettle" (succeeded); step 1')
    assert [one.score for one in memory.causal_search(**situation)] == [hit.score]
    assert memory.continuations(**situation, weights=Weights(task=0))[0].score == pytest.approx(1)
    batch = memory.continuations_batch([{"task": "find a key"}, situation], include_failed=True, k=1)
    assert [hits[0].episode.id for hits in batch] == ["lost", "tea"]
    [hit] = memory.continuations(state=kettle("empty"), goal=kettle("boiling"), now=30, half_life=10)
    assert (hit.gain.actions, hit.gain.reward, hit.facets.recency) == (2, pytest.approx(1), 0.25)


def test_suggestions(memory):
    [best] = memory.suggest(task="boil the pan", observation="The pan is empty.", k=1)
    assert (best.action, best.evidence[0].step.action) == ("fill pan", "fill kettle")
    assert memory.suggest(task="boil the pan", admissible=iter(["sing"])) == []


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"outcome": (None, 0)}, ["lost"]),
        ({"metadata": {"room": "kitchen", "cups": 2.0}}, ["tea"]),
        ({"metadata_within": {"cups": (3, None)}}, []),
        ({"time": (10, 10)}, ["tea"]),
        ({"position": (1, None)}, ["tea"]),
        ({"episodes": {"tea", "lost"}, "excluding": ["tea"]}, ["lost"]),
    ],
)
def test_filters(memory, conditions, expected):
    assert [hit.episode.id for hit in memory.similar("x", filter=Filter(**conditions))] == expected


def test_any_array_of_numbers_is_a_vector():
    rows = np.random.default_rng(0).normal(size=(50, 8))
    memory = Database(embedder=None)
    memory.insert(Episode("e", steps=[Step(vector=row) for row in rows]))
    cosines = rows @ rows[7] / np.linalg.norm(rows, axis=1) / np.linalg.norm(rows[7])
    floats = rows.astype("f4")
    for query in (rows[7], list(rows[7]), floats[7], np.asfortranarray(floats)[7], rows[7].astype(">f4")):
        plans = []
        hits = memory.search(query, k=5, exact=True, on_plan=plans.append)
        assert [hit.step.position for hit in hits] == list(np.argsort(-cosines)[:5])
        assert [hit.score for hit in hits] == pytest.approx(np.sort(cosines)[::-1][:5], abs=1e-5)
        assert not plans[0].used_index
    assert [hits[0].step.position for hits in memory.search_batch(rows[:3])] == [0, 1, 2]
    for bad, cause in [(rows[:2], "shape"), ([1, 2], "dimension"), (np.zeros(8), "zero"), (3.0, "shape")]:
        with pytest.raises(errors.InputError, match=cause):
            memory.search(bad)


def test_mistakes_in_a_call_are_named(memory):
    with pytest.raises(TypeError, match="unexpected keyword obsevation; there are .*task, observation"):
        memory.continuations(task="x", obsevation="y")
    with pytest.raises(TypeError, match="not one string"):
        memory.suggest(task="x", history="fill kettle")
    with pytest.raises(errors.InputError, match="half_life"):
        memory.continuations(task="x", now=1)
    with pytest.raises(errors.InputError, match="the state"):
        memory.matches(None)


def test_states_and_rewards(memory):
    plans = []
    assert memory.matches(kettle("full"), k=1, recall=0.9, on_plan=plans.append)[0].step.position == 1
    assert [plan.used_index for plan in plans] == [False]
    [curve] = memory.rewards(filter=Filter(episodes=["tea"]))
    scorer = memory.scorer(kettle("boiling"), rule=Rule())
    states = [kettle(how) for how in ("empty", "full", "boiling")]
    np.testing.assert_allclose(curve.rewards, scorer.rewards(states), atol=1e-6)
    assert curve.positions == [0, 1, 2] and scorer.reward(states[2]) == pytest.approx(1)
    assert scorer.progress(states[0], states[0]) == 0
    best = scorer.rank(states[0], [("wait", states[0]), (("heat", 3), states[2])])[0]
    assert (best.action, best.gain) == (("heat", 3), pytest.approx(1 - curve.rewards[0]))
    [unmet] = scorer.explain(states[1]).unmet(1)
    assert unmet.attributes[0].found == ("level", "full") and scorer.explain(states[2]).unmet(1) == []


def test_a_recorder_plays_from_memory_and_adds_to_it(memory):
    with memory.record("boil the pan", metadata={"day": 2}) as episode:
        for seen in ("The pan is empty.", "The pan is full."):
            episode.observe(seen, reward=0)
            action = episode.best_action(["heat pan", "fill pan"])
            assert episode.suggest()[0].action == action
            assert episode.continuations()[0].actions[0] == action.replace("pan", "kettle")
            episode.act(action, thought="as before")
        episode.set_metadata("won", True)
        assert len(episode.memory) == 2
        episode.finish(1)
    stored = memory[episode.id]
    assert [step.action for step in stored.steps] == ["fill pan", "heat pan"]
    assert (stored.outcome, stored.metadata) == (1, {"day": 2, "won": True})
    with pytest.raises(ValueError, match="closed"):
        episode.act("more")


def test_a_recorder_stores_nothing_half_played_unless_asked(memory):
    with memory.record("rest", id="unjudged") as episode:
        episode.observe("a bed")
        with pytest.raises(errors.InputError, match="reward"):
            episode.observe("a dream", reward=float("nan"))
    with memory.record("rest", id="unplayed"):
        pass
    assert "unplayed" not in memory
    with pytest.raises(ZeroDivisionError), memory.record("rest", id="broken") as episode:
        episode.observe("a bed")
        raise ZeroDivisionError
    assert memory["unjudged"].outcome is None and "broken" not in memory
    episode.finish(0)
    assert memory["broken"].failed


def test_an_abandoned_episode_is_told_from_a_demonstration(memory):
    with memory.record("rest", id="abandoned") as episode:
        episode.observe("a bed")
    with memory.record("rest", id="shown") as episode:
        episode.observe("a bed")
        episode.finish()
    assert (memory["abandoned"].unfinished, memory["shown"].unfinished) == (True, False)
    with memory.write() as transaction:
        transaction.append("abandoned", Step("a dream"))
    assert [step.observation for step in memory["abandoned"].steps] == ["a bed", "a dream"]
