// 8 threads on 510 streams, for the sanitizers. Takes a model with batch gears that maps [n, 8] to
// [n, 8], and a file with its input and the right output for the largest gear.
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "super_kernel/super_kernel.h"

#define THREADS 8
#define STREAMS 510
#define ROWS 512
#define ROW_BYTES (8 * sizeof(float))
#define EXPECT(test) \
    ((test) ? 0 : (fprintf(stderr, "line %d: %s\n", __LINE__, aclGetRecentErrMsg() ?: ""), _Exit(1), 0))
#define OK(call) EXPECT((call) == ACL_SUCCESS)

typedef struct {
    aclrtStream stream;
    aclmdlDataset *inputs, *outputs;
    void *x, *gear, *y;
    float *result;
    int rows;
} lane;

static const char *path;
static float input[ROWS * 8], expected[ROWS * 8];
static lane lanes[STREAMS];
static aclrtEvent shared_event;
static uint32_t shared_model;
static void *work;
static size_t work_bytes, weight_bytes;
static pthread_t reporter;
static pthread_barrier_t barrier;
static atomic_int checked, stopping;
static _Atomic(void *) contested;

static void add(aclmdlDataset *dataset, void **data, size_t bytes) {
    OK(aclrtMalloc(data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(*data, bytes)));
}

static void destroy(aclmdlDataset *dataset) {
    for (size_t i = 0; i < aclmdlGetDatasetNumBuffers(dataset); i++) {
        OK(aclrtFree(aclGetDataBufferAddr(aclmdlGetDatasetBuffer(dataset, i))));
        OK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, i)));
    }
    OK(aclmdlDestroyDataset(dataset));
}

static void open_lane(lane *l, uint32_t number) {
    aclrtStreamConfigHandle *config = aclrtCreateStreamConfigHandle();
    OK(aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_PRIORITY, &(uint32_t){number % 7}, 4));
    OK(aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_WORK_ADDR_PTR, &work, sizeof work));
    OK(aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_WORK_SIZE, &work_bytes, sizeof work_bytes));
    OK(aclrtCreateStreamV2(&l->stream, number % 3 ? config : NULL));
    OK(aclrtDestroyStreamConfigHandle(config));
    OK(aclrtSubscribeReport(reporter, l->stream));
    l->rows = number % 5 ? 2 : ROWS;
    l->inputs = aclmdlCreateDataset(), l->outputs = aclmdlCreateDataset();
    add(l->inputs, &l->x, l->rows * ROW_BYTES), add(l->inputs, &l->gear, 4);
    add(l->outputs, &l->y, l->rows * ROW_BYTES);
    OK(aclrtMallocHost((void **)&l->result, l->rows * ROW_BYTES));
    OK(aclmdlSetDynamicBatchSize(shared_model, l->inputs, 1, l->rows));
}

static void check(void *data) {
    lane *l = data;
    for (int i = 0; i < l->rows * 8; i++) EXPECT(fabsf(l->result[i] - expected[i]) < 1e-3f);
    OK(aclrtMemset(l->result, l->rows * ROW_BYTES, 0, l->rows * ROW_BYTES));
    OK(aclrtMemset(l->y, l->rows * ROW_BYTES, 0, l->rows * ROW_BYTES));
    checked++;
}

static void queue_inference(lane *l, uint32_t model) {
    size_t bytes = l->rows * ROW_BYTES;
    OK(aclskScopeBegin("inference", l->stream));
    OK(aclrtMemcpyAsync(l->x, bytes, input, bytes, ACL_MEMCPY_HOST_TO_DEVICE, l->stream));
    OK(aclmdlExecuteAsync(model, l->inputs, l->outputs, l->stream));
    OK(aclrtMemcpyAsync(l->result, bytes, l->y, bytes, ACL_MEMCPY_DEVICE_TO_HOST, l->stream));
    OK(aclskScopeEnd("inference", l->stream));
    OK(aclrtLaunchCallback(check, l, ACL_CALLBACK_BLOCK, l->stream));
}

// Handles that another thread is destroying give errors, and nothing worse.
static void contend(lane *l) {
    aclrtEvent fresh, old = contested;
    OK(aclrtCreateEvent(&fresh));
    aclrtRecordEvent(old, l->stream), aclrtStreamWaitEvent(l->stream, old),
        aclrtSynchronizeEvent(old);
    if ((old = atomic_exchange(&contested, fresh))) OK(aclrtDestroyEvent(old));
    EXPECT(aclrtDestroyEvent(old) == ACL_ERROR_INVALID_PARAM && aclGetRecentErrMsg());
}

static void replay_a_copy(lane *l) {
    aclmdlRI instance;
    OK(aclmdlRICaptureBegin(l->stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    OK(aclrtMemcpyAsync(l->result, ROW_BYTES, input, ROW_BYTES, ACL_MEMCPY_DEFAULT, l->stream));
    OK(aclmdlRICaptureEnd(l->stream, &instance));
    OK(aclmdlRIExecute(instance, -1));
    OK(aclmdlRIDestroy(instance));
    EXPECT(l->result[7] == input[7]);
}

static void *drive(void *argument) {
    int first = (intptr_t)argument;
    uint32_t own_model;
    OK(aclrtSetDevice(0));
    OK(aclmdlLoadFromFile(path, &own_model));
    for (int i = first; i < STREAMS; i += THREADS) open_lane(&lanes[i], i);
    pthread_barrier_wait(&barrier);
    EXPECT(aclrtCreateStream(&(aclrtStream){0}) == ACL_ERROR_RT_NO_STREAM_RESOURCE);
    pthread_barrier_wait(&barrier);
    for (lane *l = lanes + first; l < lanes + STREAMS; l += THREADS) {
        OK(aclrtSetGroup((l - lanes) % 3));
        OK(aclrtMemcpy(l->x, l->rows * ROW_BYTES, input, l->rows * ROW_BYTES, ACL_MEMCPY_DEFAULT));
        OK(aclmdlExecute(shared_model, l->inputs, l->outputs));
        OK(aclrtStreamWaitEvent(l->stream, shared_event));
        queue_inference(l, shared_model);
        OK(aclrtRecordEvent(shared_event, l->stream));
        aclmdlRI instance;
        OK(aclmdlRICaptureBegin(l->stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
        queue_inference(l, own_model);
        OK(aclmdlRICaptureEnd(l->stream, &instance));
        OK(aclmdlRIExecuteAsync(instance, l->stream));
        OK(aclskOptimize(instance, NULL));
        OK(aclmdlRIExecuteAsync(instance, l->stream));
        OK(aclmdlRIDestroy(instance));
    }
    OK(aclmdlUnload(own_model));
    for (lane *l = lanes + first; l < lanes + STREAMS; l += THREADS) {
        destroy(l->inputs);  // while runs may still wait
        contend(l);
        OK(aclrtSynchronizeStream(l->stream));
        replay_a_copy(l);
        if (first % 2) OK(aclrtDestroyStream(l->stream));  // aclFinalize gets the others
        destroy(l->outputs);
        OK(aclrtFreeHost(l->result));
    }
    OK(aclrtResetDevice(0));
    return NULL;
}

static void *report(void *context) {
    OK(aclrtSetCurrentContext(context));
    while (!stopping) aclrtProcessReport(20);
    return NULL;
}

int main(int count, char **words) {
    FILE *file = count == 3 ? fopen(words[2], "rb") : NULL;
    EXPECT(file && fread(input, sizeof input, 1, file) &&
           fread(expected, sizeof expected, 1, file));
    fclose(file);
    aclrtContext context;
    EXPECT(aclFinalize() == ACL_ERROR_UNINITIALIZE);
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtGetCurrentContext(&context));
    OK(aclmdlLoadFromFile(path = words[1], &shared_model));
    OK(aclmdlQuerySize(path, &work_bytes, &weight_bytes));
    OK(aclrtMalloc(&work, work_bytes, ACL_MEM_MALLOC_NORMAL_ONLY));
    OK(aclrtCreateEvent(&shared_event));

    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_create(&reporter, NULL, report, context);
    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, drive, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    OK(aclmdlUnload(shared_model));
    OK(aclrtFree(work));
    OK(aclFinalize());
    stopping = 1, pthread_join(reporter, NULL);
    ACL_APP_LOG(ACL_ERROR, "%d results are right", checked);
}
