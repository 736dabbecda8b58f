// Events. A wait is for the event's latest record at the time of the call.
#include "streams.h"

typedef struct {
    object base;
    mark *latest;      // null before the first record
    capture *capture;  // in place of `latest`, if that record was captured
} event;

static void dispose_event(void *counted) {
    event *e = counted;
    release(e->latest), release(e->capture);
    e->latest = NULL, e->capture = NULL;
}

static void dispose_wait(void *counted) { release(((wait_action *)counted)->awaited); }

static aclError find_uncaptured(aclrtEvent handle, event **found) {
    TRY(require_initialized());
    FIND(event, e, handle, EVENT);
    REQUIRE(!e->capture, ACL_ERROR_RT_STREAM_CAPTURED, "the event was recorded in a capture");
    return *found = e, ACL_SUCCESS;
}

aclError aclrtCreateEvent(aclrtEvent *created) {
    ENTER_IN_CONTEXT;
    GIVEN(created);
    return *created = publish(create(sizeof(event), dispose_event), EVENT), ACL_SUCCESS;
}

aclError aclrtDestroyEvent(aclrtEvent handle) {
    ENTER_INITIALIZED;
    return destroy(handle, EVENT);
}

aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream on) {
    ENTER;
    FIND_STREAM(s, on);
    FIND(event, e, handle, EVENT);
    dispose_event(e);
    if (s->capture) e->capture = retain(s->capture);
    else e->latest = enqueue_mark(s);
    return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream on, aclrtEvent handle) {
    ENTER;
    FIND_STREAM(s, on);
    FIND(event, e, handle, EVENT);
    if (e->capture) return join_capture(s, e->capture);
    if (!e->latest || e->latest->passed) return ACL_SUCCESS;
    RELEASED wait_action *w = create(sizeof *w, dispose_wait);
    w->base.kind = WAIT, w->awaited = retain(e->latest);
    submit(s, &w->base);
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeEvent(aclrtEvent handle) {
    ENTER;
    event *e;
    TRY(find_uncaptured(handle, &e));
    RELEASED mark *latest = retain(e->latest);
    if (latest) await_mark(latest, FOREVER);
    return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end) {
    ENTER;
    event *first, *last;
    TRY(find_uncaptured(start, &first));
    TRY(find_uncaptured(end, &last));
    GIVEN(milliseconds);
    CHECK(first->latest && first->latest->passed && last->latest && last->latest->passed,
          "both events must have been recorded and reached");
    return *milliseconds = 1e3 * (last->latest->seconds - first->latest->seconds), ACL_SUCCESS;
}
