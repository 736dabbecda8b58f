// runner MODEL.om THREADS start|end
//
// Runs a model once. Each tensor touches an inaccessible page at its start or its end, so a stray
// read or write kills the process. Standard input holds, in int64, the bytes, rank and dims of each
// input followed by its data, then the bytes of each output. The outputs' ranks, dims and data go
// to standard output, and the target whose code runs to standard error.
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "graphsink.h"

static void require(bool condition, const char *complaint) {
    if (!condition) fprintf(stderr, "%s\n", complaint), exit(1);
}

static void receive(void *data, size_t bytes) {
    require(fread(data, 1, bytes, stdin) == bytes, "the request is truncated");
}

// Filled with NaN, which shows an element that no kernel wrote.
static void *guarded(size_t bytes, bool at_end) {
    size_t page = sysconf(_SC_PAGESIZE), room = (bytes + page - 1) / page * page;
    char *mapping = mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapping != MAP_FAILED, "cannot map a tensor");
    bool usable = !room || !mprotect(mapping + page, room, PROT_READ | PROT_WRITE);
    require(usable, "cannot unlock a tensor");
    memset(mapping + page, 0xff, room);
    return mapping + page + (at_end ? room - bytes : 0);
}

int main(int count, char **arguments) {
    require(count == 4, "usage: runner MODEL.om THREADS start|end");
    bool at_end = !strcmp(arguments[3], "end");
    char error[GS_ERROR_BYTES];
    gs_model *model = gs_open(open(arguments[1], O_RDONLY), NULL, atoi(arguments[2]), error);
    require(model, error);
    const gs_program *program = gs_load(model, error);
    require(program, error);
    fprintf(stderr, "%s\n", gs_target(model));

    gs_tensor *inputs = calloc(program->input_count + program->output_count, sizeof *inputs);
    gs_tensor *outputs = inputs + program->input_count, *end = outputs + program->output_count;
    for (gs_tensor *tensor = inputs; tensor < end; tensor++) {
        receive(&tensor->bytes, sizeof(gs_int));
        tensor->data = guarded(tensor->bytes, at_end);
        if (tensor >= outputs) continue;
        receive(&tensor->rank, sizeof(gs_int));
        receive(tensor->dims, tensor->rank * sizeof(gs_int));
        receive(tensor->data, tensor->bytes);
    }
    require(gs_execute(model, inputs, outputs, NULL, error) == GS_OK, error);
    for (gs_tensor *tensor = outputs; tensor < end; tensor++) {
        fwrite(&tensor->rank, sizeof(gs_int), 1, stdout);
        fwrite(tensor->dims, sizeof(gs_int), tensor->rank, stdout);
        fwrite(tensor->data, 1, tensor->bytes, stdout);
    }
    return 0;
}
