import json
import pickle

from conftest import words
from episodb import Database, Episode, Rule, Step

CALL, RESULT = 'pay {"order_id": 7}', json.dumps({"order_id": 7, "paid": True, "total": 2.5})
PAID = [{"object": {"order 7": [{"order_id": 7}, {"paid": True}, {"total": 2.5}]}}]


def test_a_state_comes_back_with_its_types_and_says_what_is_left():
    state = {"amount": 2500, "code": "250", "paid": False, "note": None, "lines": [{"sku": "A", "n": 2}]}
    memory = Database(embedder=words)
    memory.insert(Episode("e", steps=[Step(state=state)], goal={"amount": 250}))
    assert json.dumps(memory["e"].steps[0].state) == json.dumps(state)

    scorer = memory.scorer({"amount": 250, "lines": [{"n": {"$gte": 2}}]})
    explanation = scorer.explain(state)
    assert (explanation.met, scorer.met(state), scorer.met(state | {"amount": "250"})) == (False, False, True)
    assert [(left.path, left.wanted, left.found) for left in explanation.left] == [("amount", 250, 2500)]
    assert memory.rewards()[0].met == [False] and memory.rewards(rule=Rule(paper=True))[0].met is None
    hit = memory.matches({"code": 250})[0]
    assert hit.met and hit.to_dict()["met"] and pickle.loads(pickle.dumps(hit)).met


def test_states_come_from_the_results_of_tools(tmp_path):
    memory = Database(embedder=words)
    with memory.record("pay", id="recorded", states_from_results=True) as episode:
        episode.act(CALL)
        episode.observe(RESULT)
        episode.finish(1)
    log = tmp_path / "log.jsonl"
    log.write_text(json.dumps({"id": "imported", "steps": [{"action": CALL}, {"observation": RESULT}]}))
    memory.import_files(log, states_from_results=True)
    memory.insert(Episode("later", steps=[Step(action=CALL), Step(RESULT)]))
    assert memory.factorize_all(None).factorized == 1
    assert [episode.steps[1].state for episode in memory] == [PAID] * 3
