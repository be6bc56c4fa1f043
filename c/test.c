/* Uses every function of the header. The script `test` runs it, in an empty folder. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "episodb.h"

#define CHECK(holds) do { int held = (holds); check(held, __LINE__, episodb_last_error()); } while (0)
#define OK(call) CHECK((call) == EPISODB_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(episodb_last_error(), words))
/* `call` must succeed, and leave in `out` a text that has `words`. */
#define GIVES(call, words) do { char *out; OK(call); has(out, words, __LINE__); } while (0)
#define JSON(...) #__VA_ARGS__

static void check(int holds, int line, const char *detail) {
    if (!holds) {
        fprintf(stderr, "test.c:%d failed: %s\n", line, detail);
        exit(1);
    }
}

static void has(char *text, const char *words, int line) {
    check(strstr(text, words) != NULL, line, text);
    episodb_free(text);
}

static const char *const TEA = JSON({"id": "tea", "task": "make tea", "outcome": 1, "metadata": {"room": "kitchen"},
    "steps": [{"observation": "The kettle is empty.", "action": "fill kettle", "state": {"kettle": {"water": "none"}}}]});

static Episodb *opened(const char *path, const char *options) {
    Episodb *db;
    OK(episodb_open(path, options, NULL, 0, NULL, &db));
    return db;
}

static void queries_and_edits(void) {
    Episodb *db = opened("texts.epdb", NULL);
    GIVES(episodb_insert(db, TEA, NULL, &out), "tea");
    FAILS(episodb_insert(db, TEA, NULL, NULL), EPISODB_EXISTS, "tea");
    const char *kinds[] = {"next", "advise", "suggest", "similar", "search"};
    for (int kind = 0; kind < 5; kind++) {
        const char *request = JSON({"task": "make tea", "observation": "The kettle is empty."});
        GIVES(episodb_query(db, kinds[kind], request, NULL, &out), "fill kettle");
    }
    GIVES(episodb_query(db, "match", JSON({"state": {"kettle": {"water": "none"}}}), NULL, &out), "\"met\":true");
    GIVES(episodb_look_up(db, JSON({"reward": {"state": {"a": {"b": 1}}, "goal": {"a": {"b": 2}}}}), &out), "\"met\":false");

    OK(episodb_edit(db, JSON([{"judge": {"id": "tea", "outcome": 0.5}}, {"configure": {"max_size": 1000000}}])));
    FAILS(episodb_edit(db, JSON([{"delete": "tea"}, {"judge": {"id": "no", "outcome": 1}}])), EPISODB_NOT_FOUND, "no");
    GIVES(episodb_look_up(db, JSON({"show": "tea"}), &out), "\"outcome\":0.5");
    GIVES(episodb_look_up(db, JSON("info"), &out), "\"max_size\":1000000");
    GIVES(episodb_look_up(db, JSON({"stats": {"by": "room"}}), &out), "\"value\":\"kitchen\"");

    double outcome = 1;
    OK(episodb_remember(db, "chat", JSON([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}]), &outcome));
    GIVES(episodb_look_up(db, JSON({"list": {"order": "outcome", "reverse": true, "limit": 1}}), &out), "\"chat\"");
    FILE *log = fopen("runs.jsonl", "w");
    CHECK(log && fputs(JSON({"id": "run", "steps": [{"observation": "a", "action": "b"}]}) "\n", log) >= 0 && !fclose(log));
    GIVES(episodb_import(db, "runs.jsonl", &out), "\"episodes\":1");
    OK(episodb_maintain(db));
    OK(episodb_close(db));
}

static void a_base_in_bytes(void) {
    FILE *file = fopen("texts.epdb", "rb");
    uint8_t *bytes = malloc(1 << 21);
    size_t length = fread(bytes, 1, 1 << 21, file);
    fclose(file);
    Episodb *base, *db;
    FAILS(episodb_open_bytes(bytes, 100, NULL, NULL, &base), EPISODB_CORRUPT, "");
    OK(episodb_open_bytes(bytes, length, NULL, NULL, &base));
    FAILS(episodb_insert(base, TEA, NULL, NULL), EPISODB_READ_ONLY, "");
    OK(episodb_open(NULL, NULL, &base, 1, NULL, &db));
    OK(episodb_close(base));
    GIVES(episodb_query(db, "similar", JSON({"task": "make tea", "k": 1}), NULL, &out), "\"base\":0");
    OK(episodb_edit(db, JSON([{"delete": "tea"}])));
    FAILS(episodb_look_up(db, JSON({"show": "tea"}), NULL), EPISODB_NOT_FOUND, "tea");
    OK(episodb_close(db));
    free(bytes);
}

static void plain_arrays(void) {
    Episodb *db = opened(NULL, JSON({"model": "none"}));
    const float seen[] = {1, 0, 0, 0, 1, 0};
    const char *walk = JSON({"steps": [{"action": "east"}, {"action": "north"}]});
    OK(episodb_insert(db, walk, &(EpisodbVectors){.dimension = 3, .observations = seen, .observation_count = 2}, NULL));
    EpisodbVectors query = {.dimension = 3, .observations = seen + 3, .observation_count = 1};
    GIVES(episodb_query(db, "next", NULL, &query, &out), "\"actions\":[\"north\"]");
    FAILS(episodb_insert(db, walk, &query, NULL), EPISODB_INPUT, "2 steps");
    query.dimension = 2;
    FAILS(episodb_query(db, "next", NULL, &query, NULL), EPISODB_INPUT, "dimension");
    query.observation_count = SIZE_MAX;
    FAILS(episodb_query(db, "next", NULL, &query, NULL), EPISODB_INPUT, "impossibly long");
    OK(episodb_close(db));
}

/* Counts letters, and fails on a text that begins with `!`. */
static int embed(void *calls, const char *const *texts, size_t count, float *vectors) {
    atomic_fetch_add((atomic_int *)calls, 1);
    for (size_t text = 0; text < count; text++) {
        if (texts[text][0] == '!') return 7;
        memset(vectors + 26 * text, 0, 26 * sizeof *vectors);
        for (const char *letter = texts[text]; *letter; letter++) vectors[26 * text + (unsigned char)*letter % 26]++;
    }
    return 0;
}

static void *agent(void *db) {
    for (int round = 0; round < 10; round++) {
        OK(episodb_insert(db, JSON({"task": "listen", "steps": [{"observation": "a bell", "action": "wait"}]}), NULL, NULL));
        GIVES(episodb_query(db, "similar", JSON({"task": "silent", "k": 1}), NULL, &out), "\"task\":\"listen\"");
    }
    return NULL;
}

static void threads_and_an_embedder(void) {
    atomic_int calls = 0;
    EpisodbEmbedder letters = {"letters", 26, embed, &calls};
    Episodb *db;
    pthread_t threads[4];
    OK(episodb_open("letters.epdb", JSON({"upkeep": "background"}), NULL, 0, &letters, &db));
    for (int thread = 0; thread < 4; thread++) CHECK(!pthread_create(&threads[thread], NULL, agent, db));
    for (int thread = 0; thread < 4; thread++) pthread_join(threads[thread], NULL);
    GIVES(episodb_look_up(db, JSON("info"), &out), "\"episodes\":40");
    CHECK(calls > 0);
    FAILS(episodb_query(db, "similar", JSON({"task": "!"}), NULL, NULL), EPISODB_MODEL, "returned 7");
    OK(episodb_close(db));
    FAILS(episodb_open("texts.epdb", NULL, NULL, 0, &letters, &db), EPISODB_MODEL, "letters");
}

static void mistakes(void) {
    Episodb *db = opened("texts.epdb", JSON({"mode": "read_only", "mapping": false})), *none = db;
    char *out = "not yet set";
    FAILS(episodb_open("absent.epdb", JSON({"mode": "open"}), NULL, 0, NULL, &none), EPISODB_NOT_FOUND, "absent.epdb");
    FAILS(episodb_query(db, "next", "{", NULL, &out), EPISODB_INPUT, "`request`");
    CHECK(none == NULL && out == NULL);
    FAILS(episodb_open(NULL, JSON({"mdoe": "open"}), NULL, 0, NULL, &none), EPISODB_INPUT, "mdoe");
    FAILS(episodb_open(NULL, JSON({"busy_timeout": -1}), NULL, 0, NULL, &none), EPISODB_INPUT, "negative");
    FAILS(episodb_open(NULL, NULL, NULL, 1, NULL, &none), EPISODB_INPUT, "`bases`");
    FAILS(episodb_open(NULL, NULL, &none, 1, NULL, &(Episodb *){NULL}), EPISODB_INPUT, "`bases`");
    FAILS(episodb_open(NULL, NULL, NULL, 0, &(EpisodbEmbedder){"x", 0, embed, NULL}, &none), EPISODB_INPUT, "dimension");
    FAILS(episodb_open(NULL, NULL, NULL, 0, NULL, NULL), EPISODB_INPUT, "`db`");
    FAILS(episodb_query(NULL, "next", NULL, NULL, &out), EPISODB_INPUT, "`db`");
    FAILS(episodb_query(db, NULL, NULL, NULL, &out), EPISODB_INPUT, "`kind`");
    FAILS(episodb_query(db, "nest", NULL, NULL, &out), EPISODB_INPUT, "next");
    FAILS(episodb_query(db, "next", "{\"task\": \"\xff\"}", NULL, &out), EPISODB_INPUT, "UTF-8");
    episodb_free(NULL);
    OK(episodb_close(NULL));
    OK(episodb_close(db));
}

int main(void) {
    queries_and_edits();
    a_base_in_bytes();
    plain_arrays();
    threads_and_an_embedder();
    episodb_forbid_threads();
    mistakes();
    printf("The C interface of episodb %s passes.\n", episodb_version());
}
