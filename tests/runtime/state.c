// Uses every gs_state function on the model of test_state_in_c.py, for the sanitizers to watch.
// A plain C copy of the model gives the right answers.
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "graphsink.h"

#define CHECK(test) \
    ((test) ? (void)0 : (fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #test, error), exit(1)))
#define REFUSED(call, words) CHECK((call) == GS_BAD_INPUT && strstr(error, words))

enum { SEEN, SLOTS, TOTAL, PLAIN, TENSORS };
enum { ROWS = 3, MOST = 400, THREADS = 4, STEPS = 1500 };

typedef struct {
    gs_int length;
    float seen[2][MOST], slots[ROWS], total[2];  // PLAIN is `seen`, stored with its axes as they are
} expected;

static const expected new_one = {.total = {10, 20}};
static _Thread_local char error[GS_ERROR_BYTES];
static gs_model *model;

// Fails in its last kernel, after the state has been written, if `pick` is no row.
static gs_status run(gs_state *state, float *x, gs_int *at, gs_int pick, float *y) {
    gs_tensor inputs[] = {{x, 8, 2, {2, 1}}, {at, 16, 2, {2, 1}}, {&pick, 8, 0, {0}}};
    gs_tensor output = {0};
    gs_status status = gs_execute_with(model, state, NULL, inputs, &output, NULL, error);
    if (!status) *y = *(float *)output.data;
    gs_free(output.data);
    return status;
}

static void step(gs_state *state, expected *e, unsigned *seed, bool fails) {
    float x[] = {rand_r(seed) % 9, rand_r(seed) % 9}, y;
    gs_int at[] = {rand_r(seed) % ROWS, rand_r(seed) % ROWS}, pick = rand_r(seed) % ROWS;
    CHECK(run(state, x, at, fails ? ROWS : pick, &y) == (fails ? GS_RUN_FAILED : GS_OK));
    if (fails) return;
    for (int i = 0; i < 2; i++) e->seen[i][e->length] = e->slots[at[i]] = x[i], e->total[i] += x[i];
    e->length++;
    CHECK(y == e->slots[pick]);
}

static void compare(gs_state *state, const expected *e) {
    gs_int length;
    CHECK(!gs_state_length(state, &length, error) && length == e->length);
    gs_tensor got[TENSORS] = {0};
    for (int i = 0; i < TENSORS; i++) CHECK(!gs_state_get(state, i, &got[i], error));
    for (gs_tensor *t = got + SEEN; t <= got + PLAIN; t += PLAIN - SEEN) {
        CHECK(t->rank == 2 && t->dims[0] == 2 && t->dims[1] == length && t->bytes == 8 * length);
        for (int row = 0; row < 2; row++)
            CHECK(!memcmp((float *)t->data + row * length, e->seen[row], 4 * length));
    }
    CHECK(!memcmp(got[SLOTS].data, e->slots, sizeof e->slots));
    CHECK(!memcmp(got[TOTAL].data, e->total, sizeof e->total));
    for (int i = 0; i < TENSORS; i++) gs_free(got[i].data);
}

static void assign(gs_state *state, expected *e, gs_int length, unsigned *seed) {
    float *values = length ? malloc(8 * length) : NULL;
    for (gs_int i = 0; i < 2 * length; i++) values[i] = e->seen[i / length][i % length] = rand_r(seed);
    gs_tensor value = {values, 8 * length, 2, {2, e->length = length}};
    CHECK(!gs_state_set(state, SEEN, &value, error) && !gs_state_set(state, PLAIN, &value, error));
    free(values);
}

static gs_state *prompt;  // all threads read it at once
static expected of_prompt;

static void *walk(void *start) {
    unsigned seed = (size_t)start;
    gs_state *state, *other;
    CHECK(!gs_state_new(model, &state, error));
    expected e = new_one;
    for (int i = 0; i < STEPS; i++) {
        int choice = e.length == MOST ? 0 : rand_r(&seed) % 40;
        gs_int length = rand_r(&seed) % (e.length + 3);
        if (choice == 0) {
            CHECK(!gs_state_reset(state, error));
            e = new_one;
        } else if (choice < 3) {
            CHECK(!gs_state_copy(choice == 1 ? state : prompt, &other, error));
            if (choice == 2) compare(prompt, &of_prompt), e = of_prompt;
            gs_state_free(state), state = other;
        } else if (choice < 5) {
            CHECK(!gs_state_truncate(state, length, error));
            if (length < e.length) e.length = length;
        } else if (choice == 5) assign(state, &e, length % MOST, &seed);
        else step(state, &e, &seed, choice < 14);
        compare(state, &e);
    }
    gs_state_free(state);
    return NULL;
}

static gs_state *contested;
static _Atomic int successes;

// A call either does all its work, or is refused.
static void *contend(void *unused) {
    for (int i = 0; i < STEPS; i++) {
        float x[] = {1, 1}, y;
        gs_state *copy = NULL;
        gs_status status = i % 2 ? run(contested, x, (gs_int[]){0, 1}, 0, &y)
                                 : gs_state_copy(contested, &copy, error);
        if (status) REFUSED(status, "in use");
        else successes += i % 2;
        gs_tensor total = {&x, sizeof x};
        gs_int length;
        if (copy) {
            CHECK(!gs_state_get(copy, TOTAL, &total, error) && !gs_state_length(copy, &length, error));
            CHECK(x[0] == new_one.total[0] + length);
        }
        gs_state_free(copy);
    }
    return unused;
}

static void in_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static gs_model *opened(const char *path) {
    int fd = open(path, O_RDONLY);
    gs_model *made = gs_open(fd, NULL, 2, error);
    CHECK(made && !close(fd));
    return made;
}

static void bad_calls(const char *path) {
    float x[] = {1, 1}, y;
    gs_int at[] = {0, 1}, huge = (gs_int)1 << 62;
    gs_model *twin = opened(path);
    gs_state *foreign;
    REFUSED(gs_state_new(twin, &foreign, error), "gs_load");
    CHECK(gs_load(twin, error) && !gs_state_new(twin, &foreign, error));
    REFUSED(run(foreign, x, at, 0, &y), "another model");
    gs_state_free(foreign), gs_close(twin);
    REFUSED(run(NULL, x, at, 0, &y), "was given none");
    REFUSED(gs_state_truncate(prompt, -1, error), "cannot keep -1");
    REFUSED(gs_state_get(prompt, TENSORS, &(gs_tensor){0}, error), "no tensor 4");
    REFUSED(gs_state_set(prompt, -1, &(gs_tensor){0}, error), "no tensor -1");
    gs_tensor small = {x, sizeof x};
    for (int attempt = 0; attempt < 2; attempt++)  // the first must not change the buffer's size
        REFUSED(gs_state_get(prompt, SEEN, &small, error), "its buffer has 8");
    REFUSED(gs_state_set(prompt, SEEN, &(gs_tensor){x, 8, 1, {2}}, error), "rank 2, not 1");
    REFUSED(gs_state_set(prompt, SEEN, &(gs_tensor){x, 8, 2, {1, 2}}, error), "dim 0");
    REFUSED(gs_state_set(prompt, SEEN, &(gs_tensor){x, 8, 2, {2, -1}}, error), "dim 1");
    REFUSED(gs_state_set(prompt, SEEN, &(gs_tensor){x, 8, 2, {2, huge}}, error), "its buffer has 8");
    REFUSED(gs_state_set(prompt, SEEN, &(gs_tensor){NULL, 8, 2, {2, 1}}, error), "its buffer has 0");
    compare(prompt, &of_prompt);

    // A new state is filled before the model has checked the inputs.
    gs_state *state;
    CHECK(!gs_state_new(model, &state, error));
    gs_tensor inputs[] = {{x, 8, 2, {-5, 1}}, {at, 16, 2, {2, 1}}, {at, 8, 0, {0}}}, output = {0};
    REFUSED(gs_execute_with(model, state, NULL, inputs, &output, NULL, error), "input 'x'");
    compare(state, &new_one);
    gs_state_free(state);
}

int main(int count, char **arguments) {
    model = opened(arguments[count - 1]);
    const gs_program *program = gs_load(model, error);
    CHECK(program && gs_state_count(program) == TENSORS);
    CHECK(!gs_state_new(model, &prompt, error) && !gs_state_new(model, &contested, error));
    of_prompt = new_one;
    for (unsigned i = 0, seed = 1; i < 20; i++) step(prompt, &of_prompt, &seed, false);
    bad_calls(arguments[count - 1]);
    in_threads(walk);
    in_threads(contend);
    gs_int length;
    CHECK(!gs_state_length(contested, &length, error) && length == successes && length > 0);
    gs_state_free(prompt), gs_state_free(contested), gs_close(model);
    puts("done");
}
