import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from conftest import TEA, words
from episodb import Client, Database, Embedder, Episode, Model, Step, errors


def shifted(texts):
    return np.roll(words(texts), 1, axis=1)


def test_a_callable_is_known_by_what_it_computes(memory, path):
    assert Database(path, embedder=lambda texts: np.float32(words(texts))).similar("boil it")
    with pytest.raises(errors.EmbedderError, match="wrong embedder"):
        Database(path, embedder=shifted)
    other = Database(embedder=shifted)
    other.insert(Episode("other", "a task"))
    with pytest.raises(errors.EmbedderError, match="wrong embedder"), memory.write() as transaction:
        transaction.merge(other)
    unaided = Database(path)
    assert unaided.similar(TEA.task)[0].episode.id == "tea"
    with pytest.raises(errors.EmbedderError, match="its own embedder"):
        unaided.similar("a new text")


def test_a_merge_tells_apart_callables_whose_largest_components_agree():
    def lopsided(function):
        return lambda texts: np.column_stack([np.full(len(texts), 12), function(texts)])

    ours, same, other = (Database(embedder=lopsided(function)) for function in (words, words, shifted))
    same.insert(Episode("same", "make tea"))
    other.insert(Episode("other", "make tea"))
    with ours.write() as transaction:
        transaction.merge(same)
        with pytest.raises(errors.EmbedderError, match="cosine"):
            transaction.merge(other)
    assert [episode.id for episode in ours] == ["same"]


def test_a_named_function_is_not_probed_and_its_exception_passes(path):
    table = {"up": [0, 1], "right": [1, 0]}
    embedder = Embedder(lambda texts: [table[text] for text in texts], name="compass", dimension=2)
    transaction = Database(path, embedder=embedder).write()
    transaction.insert(Episode("e", "left"))
    with pytest.raises(KeyError, match="left"):
        transaction.commit()
    table["left"] = [-1, 0]
    transaction.commit()
    assert Database(path, embedder=embedder).similar("right")[0].score == -1
    assert Database(path).info().embedder == "compass"


def test_the_default_model_is_found_again(path):
    Database(path).insert(Episode("tea", "make tea"), Episode("car", "repair the car"))
    model = Model()
    assert model(["a", "b"]).shape == (2, model.dimension) and model.name == Database(path).info().embedder
    for options in ({}, {"embedder": model}, {"embedder": lambda texts: model(texts)}):
        assert Database(path, "r", **options).similar("brew a hot drink")[0].episode.id == "tea"


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if "input" in asked:
                reply = {
                    "data": [
                        {"index": at, "embedding": list(row)} for at, row in enumerate(words(asked["input"]))
                    ]
                }
            else:
                door = {"objects": [{"name": "door", "attributes": [{"key": "is", "value": "open"}]}]}
                content = (
                    json.dumps(door)
                    if "response_format" in asked
                    else asked["messages"][-1]["content"].upper()
                )
                reason = "length" if content == "LONG" else "stop"
                reply = {"choices": [{"message": {"content": content}, "finish_reason": reason}]}
            self.send_response(200 if self.headers["Authorization"] == "Bearer secret" else 401)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as serving:
        threading.Thread(target=serving.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{serving.server_port}/v1"
        serving.shutdown()


def test_a_server_chats_embeds_and_factorizes(server):
    """It runs in a thread of this process, so each of these calls must have released the GIL."""
    client = Client(server, "tiny", key="secret", retries=0, timeout=60)
    assert client.chat([{"role": "user", "content": "hello"}]) == "HELLO" and "secret" not in repr(client)
    with pytest.raises(errors.ReplyError, match="cut off"):
        client.chat([{"role": "user", "content": "long"}])
    with pytest.raises(errors.ServerError, match="API key"):
        Client(server, "tiny").chat([{"role": "user", "content": "hello"}])

    door = [{"object": {"door": [{"is": "open"}]}}]
    assert client.factorize("leave", "The door is open.").state == door
    memory = Database(embedder=Model.served(client))
    memory.insert(Episode("e", "leave", [Step("The door is open.")]))
    assert memory.factorize("e", client) and not memory.factorize("e", client)
    assert memory["e"].steps[0].state == door and memory.similar("leave now")[0].score > 0
    memory.insert(Episode("f", "leave", [Step("The door is ajar.")]))
    summaries = [memory.factorize_all(client, redo=redo, jobs=2) for redo in (None, "again")]
    assert [(done.factorized, done.skipped, done.failed) for done in summaries] == [(1, 1, []), (2, 0, [])]
    with pytest.raises(errors.ServerError, match="API key"):
        memory.factorize_all(Client(server, "tiny"), redo="once more")
