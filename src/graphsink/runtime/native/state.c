// The tensors that a model keeps between runs.
//
// A run either writes a tensor's next value into spare memory, or changes it in place: it appends
// beyond the end, and notes each row before it overwrites it. So a failed run can be undone.
#define _GNU_SOURCE
#include "state.h"

#include <stdio.h>
#include <string.h>

#include "memory.h"

#define FAIL(status, ...) (snprintf(error, GS_ERROR_BYTES, __VA_ARGS__), status)
#define IN_USE FAIL(GS_BAD_INPUT, "the state is in use by another thread\ngive each thread its own")
#define NO_MEMORY FAIL(GS_RUN_FAILED, "out of memory for the state")

// Follows the bytes that it describes, so that the journal can be read backwards.
typedef struct {
    gs_int index, offset, bytes;
} journal_entry;

gs_int gs_state_count(const gs_program *program) {
    return program->abi_version >= GS_STATE_ABI_VERSION ? program->state_count : 0;
}

static const gs_port *port_of(const gs_state *state, gs_int index) {
    return &state->program->inputs[state->program->input_count + index];
}

static gs_int product(const gs_int *dims, gs_int first, gs_int end) {
    gs_int size = 1;
    while (first < end) size *= dims[first++];
    return size;
}

// Growing by half keeps the copying in proportion to what is appended.
static bool make_room(char **data, gs_int *room, gs_int bytes, gs_int kept) {
    if (*data && bytes <= *room) return true;
    if (*room && bytes <= MOST_BYTES) bytes += bytes / 2;
    char *larger = aligned_memory(bytes);
    if (!larger) return false;
    if (kept) memcpy(larger, *data, kept);
    free(*data);
    *data = larger, *room = bytes;
    return true;
}

static void forget(held_tensor *held) {
    free(held->now.data), free(held->spare);
    *held = (held_tensor){0};
}

// Leaves the tensor as it was if there is no memory.
static bool replace(gs_state *state, gs_int index, const gs_int *dims) {
    gs_tensor tensor;
    set_shape(&tensor, port_of(state, index), dims);
    if (!(tensor.data = aligned_memory(tensor.bytes))) return false;
    forget(&state->tensors[index]);
    state->tensors[index] = (held_tensor){.now = tensor, .room = tensor.bytes};
    return true;
}

static gs_state *create(const gs_model *model) {
    const gs_program *program = model->program;
    gs_int count = gs_state_count(program), inputs = program->input_count + count;
    gs_state *state = calloc(1, sizeof *state + count * sizeof(held_tensor));
    gs_tensor *ports = calloc(inputs + program->output_count + count, sizeof *ports);
    if (!state || !ports) return free(state), free(ports), NULL;
    *state = (gs_state){model, program, PTHREAD_RWLOCK_INITIALIZER, .inputs = ports, ports + inputs};
    return state;
}

gs_status gs_state_new(const gs_model *model, gs_state **made, char *error) {
    *made = NULL;
    if (!model->program) return FAIL(GS_BAD_INPUT, "the model is not loaded\ncall gs_load first");
    if (!gs_state_count(model->program))
        return FAIL(GS_BAD_INPUT, "the model has no state\nbuild it with the option state");
    return (*made = create(model)) ? GS_OK : NO_MEMORY;
}

void gs_state_free(gs_state *state) {
    if (!state) return;
    for (gs_int i = 0; i < state->program->state_count; i++) forget(&state->tensors[i]);
    free(state->journal), free(state->inputs), free(state);
}

gs_status gs_state_copy(gs_state *state, gs_state **made, char *error) {
    *made = NULL;
    if (pthread_rwlock_tryrdlock(&state->lock)) return IN_USE;
    gs_state *copy = create(state->model);
    for (gs_int i = 0; copy && i < state->program->state_count; i++) {
        const gs_tensor *now = &state->tensors[i].now;
        if (!now->data) continue;
        if (replace(copy, i, now->dims)) memcpy(copy->tensors[i].now.data, now->data, now->bytes);
        else gs_state_free(copy), copy = NULL;
    }
    pthread_rwlock_unlock(&state->lock);
    return (*made = copy) ? GS_OK : NO_MEMORY;
}

gs_status gs_state_reset(gs_state *state, char *error) {
    if (pthread_rwlock_trywrlock(&state->lock)) return IN_USE;
    for (gs_int i = 0; i < state->program->state_count; i++) forget(&state->tensors[i]);
    pthread_rwlock_unlock(&state->lock);
    return GS_OK;
}

static gs_int stored_axis(const gs_state_tensor *about) { return about->moved ? 0 : about->axis; }

gs_status gs_state_truncate(gs_state *state, gs_int length, char *error) {
    if (length < 0) return FAIL(GS_BAD_INPUT, "a state cannot keep %ld positions", length);
    if (pthread_rwlock_trywrlock(&state->lock)) return IN_USE;
    for (gs_int i = 0; i < state->program->state_count; i++) {
        gs_tensor *now = &state->tensors[i].now;
        gs_int axis = stored_axis(&state->program->states[i]);
        if (!now->data || axis < 0 || now->dims[axis] <= length) continue;
        gs_int runs = product(now->dims, 0, axis), old = runs ? now->bytes / runs : 0;
        gs_int kept = old / now->dims[axis] * length;
        for (gs_int run = 1; run < runs; run++)
            memmove((char *)now->data + run * kept, (char *)now->data + run * old, kept);
        now->dims[axis] = length, now->bytes = runs * kept;
    }
    pthread_rwlock_unlock(&state->lock);
    return GS_OK;
}

gs_status gs_state_length(gs_state *state, gs_int *length, char *error) {
    if (pthread_rwlock_tryrdlock(&state->lock)) return IN_USE;
    *length = 0;
    for (gs_int i = 0; i < state->program->state_count; i++) {
        gs_int axis = stored_axis(&state->program->states[i]), *dims = state->tensors[i].now.dims;
        if (axis >= 0 && dims[axis] > *length) *length = dims[axis];
    }
    pthread_rwlock_unlock(&state->lock);
    return GS_OK;
}

// Swaps the first `split` axes with those up to `end`.
static void swap_dims(gs_int *to, const gs_int *from, gs_int rank, gs_int split, gs_int end) {
    for (gs_int axis = 0; axis < rank; axis++)
        to[axis] = from[axis < end ? (axis + split) % end : axis];
}

static void swap_axes(char *to, const gs_tensor *from, gs_int split, gs_int end) {
    gs_int rows = product(from->dims, 0, split), columns = product(from->dims, split, end);
    gs_int item = from->bytes ? from->bytes / rows / columns : 0;
    for (gs_int i = 0; item && i < rows * columns; i++)
        memcpy(to + (i % columns * rows + i / columns) * item, (char *)from->data + i * item, item);
}

// Gives the first axis whose size neither the model nor `inputs` tell, or else the rank.
static gs_int start_dims(const gs_state *state, gs_int index, const gs_tensor *inputs, gs_int *dims) {
    gs_int rank = port_of(state, index)->rank, unknown = rank;
    for (gs_int axis = rank; axis--;) {
        gs_start_dim dim = state->program->states[index].start[axis];
        dims[axis] = dim.input >= 0 && inputs ? inputs[dim.input].dims[dim.axis] : dim.size;
        if (dims[axis] < 0) dims[unknown = axis] = 0;
    }
    return unknown;
}

static void fill_start(const gs_state *state, gs_int index, const gs_tensor *tensor) {
    gs_int offset = state->program->states[index].value;
    if (offset < 0) memset(tensor->data, 0, tensor->bytes);
    else memcpy(tensor->data, state->model->weights + offset, tensor->bytes);
}

static gs_status check_index(const gs_state *state, gs_int index, char *error) {
    if (index >= 0 && index < state->program->state_count) return GS_OK;
    return FAIL(GS_BAD_INPUT, "the state has no tensor %ld", index);
}

static gs_status too_short(const gs_state *state, gs_int index, gs_int needed, gs_int room,
                           char *error) {
    return FAIL(GS_BAD_INPUT, "state '%s' needs %ld bytes, but its buffer has %ld",
                port_of(state, index)->name, needed, room);
}

static gs_status read_tensor(gs_state *state, gs_int index, gs_tensor *copy, char *error) {
    const gs_state_tensor *about = &state->program->states[index];
    gs_tensor now = state->tensors[index].now;
    gs_int dims[GS_MAX_RANK], room = copy->bytes, end = about->moved ? about->axis + 1 : 0;
    if (!now.data && !weights_unchanged(state->model, false, error)) return GS_BAD_FILE;
    if (!now.data) start_dims(state, index, NULL, now.dims);
    swap_dims(dims, now.dims, port_of(state, index)->rank, 1, end);
    set_shape(copy, port_of(state, index), dims);
    gs_int needed = copy->bytes;
    if (copy->data && room < needed)
        return copy->bytes = room, too_short(state, index, needed, room, error);
    if (!copy->data && !(copy->data = aligned_memory(copy->bytes))) return NO_MEMORY;
    if (now.data) swap_axes(copy->data, &now, about->moved, end);
    else fill_start(state, index, copy);
    return GS_OK;
}

gs_status gs_state_get(gs_state *state, gs_int index, gs_tensor *copy, char *error) {
    if (check_index(state, index, error)) return GS_BAD_INPUT;
    if (pthread_rwlock_tryrdlock(&state->lock)) return IN_USE;
    gs_status status = read_tensor(state, index, copy, error);
    pthread_rwlock_unlock(&state->lock);
    return status;
}

// Counts as the model does.
static gs_int model_axis(const gs_state_tensor *about, gs_int stored) {
    return !about->moved || stored > about->axis ? stored : stored ? stored - 1 : about->axis;
}

gs_status gs_state_set(gs_state *state, gs_int index, const gs_tensor *value, char *error) {
    if (check_index(state, index, error)) return GS_BAD_INPUT;
    const gs_state_tensor *about = &state->program->states[index];
    const gs_port *port = port_of(state, index);
    if (value->rank != port->rank)
        return FAIL(GS_BAD_INPUT, "state '%s' has rank %ld, not %ld", port->name, port->rank,
                    value->rank);
    gs_int dims[GS_MAX_RANK], split = about->moved ? about->axis : 0, end = split + about->moved;
    swap_dims(dims, value->dims, port->rank, split, end);
    for (gs_int axis = 0; axis < port->rank; axis++) {
        gs_int fixed = axis == stored_axis(about) ? -1 : about->start[axis].size;
        if (dims[axis] < 0 || (fixed >= 0 && dims[axis] != fixed))
            return FAIL(GS_BAD_INPUT, "dim %ld of state '%s' is %ld, but must be %s%ld",
                        model_axis(about, axis), port->name, dims[axis],
                        fixed < 0 ? "at least " : "", fixed < 0 ? 0 : fixed);
    }
    gs_tensor given = *value;
    set_shape(&given, port, value->dims);
    gs_int room = value->data ? value->bytes : 0;
    if (room < given.bytes) return too_short(state, index, given.bytes, room, error);
    if (pthread_rwlock_trywrlock(&state->lock)) return IN_USE;
    bool replaced = replace(state, index, dims);
    if (replaced) swap_axes(state->tensors[index].now.data, &given, split, end);
    pthread_rwlock_unlock(&state->lock);
    return replaced ? GS_OK : NO_MEMORY;
}

static gs_status start(gs_state *state, gs_int index, char *error) {
    gs_int dims[GS_MAX_RANK], unknown = start_dims(state, index, state->inputs, dims);
    if (unknown < port_of(state, index)->rank)
        return FAIL(GS_BAD_INPUT, "no input gives the size of dim %ld of state '%s'\n"
                    "assign it a start value, or fix that dim with input_shape",
                    model_axis(&state->program->states[index], unknown), port_of(state, index)->name);
    if (!replace(state, index, dims)) return NO_MEMORY;
    held_tensor *held = &state->tensors[index];
    fill_start(state, index, &held->now);
    held->is_new = true;
    return GS_OK;
}

gs_status state_begin(gs_state *state, const gs_program *program, const gs_tensor *inputs,
                      const gs_tensor *outputs, char *error) {
    if (state->program != program)
        return FAIL(GS_BAD_INPUT, "the state belongs to another model\nmake one with this model");
    if (pthread_rwlock_trywrlock(&state->lock)) return IN_USE;
    for (gs_int i = 0; i < program->input_count; i++) state->inputs[i] = inputs[i];
    for (gs_int i = 0; i < program->output_count; i++) state->outputs[i] = outputs[i];
    for (gs_int i = 0; i < program->state_count; i++) {
        gs_status status = state->tensors[i].now.data ? GS_OK : start(state, i, error);
        if (status) return state_end(state, false, NULL), status;
        state->inputs[program->input_count + i] = state->tensors[i].now;
    }
    return GS_OK;
}

char *state_memory(gs_state *state, gs_int index, gs_int bytes, bool in_place) {
    held_tensor *held = &state->tensors[index];
    if (!in_place) return make_room(&held->spare, &held->spare_room, bytes, 0) ? held->spare : NULL;
    char *data = held->now.data;
    if (!make_room(&data, &held->room, bytes, held->now.bytes)) return NULL;
    return state->inputs[state->program->input_count + index].data = held->now.data = data;
}

bool state_note_rows(gs_state *state, gs_int index, const gs_int *rows, gs_int count,
                     gs_int row_bytes) {
    const gs_tensor *now = &state->tensors[index].now;
    for (gs_int i = 0; i < count; i++) {
        journal_entry entry = {index, rows[i] * row_bytes, row_bytes};
        if (entry.offset >= now->bytes) continue;  // this run appended it
        gs_int used = state->journal_bytes, needed = used + row_bytes + sizeof entry;
        if (!make_room(&state->journal, &state->journal_room, needed, used)) return false;
        memcpy(state->journal + used, (char *)now->data + entry.offset, row_bytes);
        memcpy(state->journal + used + row_bytes, &entry, sizeof entry);
        state->journal_bytes = needed;
    }
    return true;
}

static void undo(gs_state *state) {
    for (gs_int end = state->journal_bytes; end;) {
        journal_entry entry;
        memcpy(&entry, state->journal + (end -= sizeof entry), sizeof entry);
        char *row = (char *)state->tensors[entry.index].now.data + entry.offset;
        memcpy(row, state->journal + (end -= entry.bytes), entry.bytes);
    }
    for (gs_int i = 0; i < state->program->state_count; i++)
        if (state->tensors[i].is_new) forget(&state->tensors[i]);
}

static void advance(held_tensor *held, const gs_tensor *next) {
    if (next->data == held->spare) {
        gs_int room = held->room;
        held->spare = held->now.data, held->room = held->spare_room, held->spare_room = room;
    }
    held->now = *next, held->is_new = false;
}

void state_end(gs_state *state, bool keep, gs_tensor *outputs) {
    const gs_program *program = state->program;
    for (gs_int i = 0; outputs && i < program->output_count; i++) outputs[i] = state->outputs[i];
    for (gs_int i = 0; keep && i < program->state_count; i++)
        advance(&state->tensors[i], &state->outputs[program->output_count + i]);
    if (!keep) undo(state);
    state->journal_bytes = 0;
    pthread_rwlock_unlock(&state->lock);
}
