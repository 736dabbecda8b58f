// Recording streams and replaying them. Streams that join a capture through an event add to the
// same list, since the order of the calls already satisfies every event among them.
#include "captures.h"

static capture *recording;

static void dispose_capture(void *counted) {
    capture *c = counted;
    for (size_t i = 0; i < c->count; i++) release(c->steps[i].action);
    free(c->steps);
}

void submit(stream *s, action *a) {
    if (s->capture)
        APPEND(s->capture->steps, s->capture->count) = (step){retain(a), open_scopes(s)};
    else enqueue(s, a, s->context->pool);
}

aclError require_synchronous_copies(void) {
    for (capture *c = recording; c; c = c->next_recording) {
        bool elsewhere = c->mode == ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL &&
                         !pthread_equal(c->thread, pthread_self());
        REQUIRE(elsewhere || c->mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED,
                ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT,
                "a stream is being captured in a mode that forbids synchronous copies");
    }
    return ACL_SUCCESS;
}

aclError require_no_capture(const context *within) {
    for (capture *c = recording; c; c = c->next_recording)
        REQUIRE(within && c->origin->context != within, ACL_ERROR_RT_STREAM_CAPTURED,
                "a stream is being captured, so the %s", within ? "default stream cannot be used"
                                                                : "device cannot be synchronised");
    return ACL_SUCCESS;
}

aclError join_capture(stream *s, capture *c) {
    REQUIRE(c->origin && (!s->capture || s->capture == c) && s != s->context->default_stream,
            ACL_ERROR_RT_STREAM_CAPTURED, "the event is of a capture that the stream cannot join");
    return s->capture = c, ACL_SUCCESS;
}

static void stop_recording(capture *c) {
    for (stream *s = open_streams; s; s = s->next_open)
        if (s->capture == c) close_scopes(s), s->capture = NULL;
    capture **link = &recording;
    while (*link != c) link = &(*link)->next_recording;
    *link = c->next_recording, c->origin = NULL;
}

void abandon_capture(stream *s) {
    capture *c = s->capture;
    if (c && c->origin == s) stop_recording(c), release(c);
    s->capture = NULL;
}

aclError aclmdlRICaptureBegin(aclrtStream handle, aclmdlRICaptureMode mode) {
    ENTER;
    FIND_STREAM(s, handle);
    CHECK((unsigned)mode <= ACL_MODEL_RI_CAPTURE_MODE_RELAXED, "%d is no capture mode", mode);
    REQUIRE(handle, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the default stream cannot be captured");
    REQUIRE(!s->capture, ACL_ERROR_RT_STREAM_CAPTURED, "the stream is already being captured");
    capture *c = create(sizeof *c, dispose_capture);
    c->origin = s, c->mode = mode, c->thread = pthread_self(), c->next_recording = recording;
    s->capture = recording = c;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream handle, aclmdlRI *instance) {
    ENTER;
    FIND_STREAM(s, handle);
    GIVEN(instance);
    capture *c = s->capture;
    REQUIRE(c && c->origin == s, ACL_ERROR_RT_STREAM_NOT_CAPTURED,
            "no capture began on the stream");
    REQUIRE(
        c->mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED || pthread_equal(c->thread, pthread_self()),
        ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT, "only a relaxed capture ends in another thread");
    stop_recording(c);
    return *instance = publish(c, CAPTURE), ACL_SUCCESS;
}

static aclError replay(aclmdlRI instance, stream *s) {
    FIND(capture, c, instance, CAPTURE);
    for (size_t i = 0; i < c->count; i++)
        REQUIRE(c->steps[i].action->kind != CALLBACK || s->subscriber,
                ACL_ERROR_RT_STREAM_NO_CB_REG,
                "the instance has callbacks, so it needs a stream with a subscriber");
    for (size_t i = 0; i < c->count; i++) submit(s, c->steps[i].action);
    return ACL_SUCCESS;
}

aclError aclmdlRIExecuteAsync(aclmdlRI instance, aclrtStream handle) {
    ENTER;
    FIND_STREAM(s, handle);
    return replay(instance, s);
}

aclError aclmdlRIExecute(aclmdlRI instance, int32_t milliseconds) {
    ENTER;
    RELEASED stream *own = new_stream();
    TRY(require_context(&own->context));
    CHECK(milliseconds == -1 || milliseconds > 0, "the timeout must be -1 or positive");
    TRY(replay(instance, own));
    return synchronize(own, deadline_in(milliseconds));
}

aclError aclmdlRIDestroy(aclmdlRI instance) {
    ENTER_INITIALIZED;
    return destroy(instance, CAPTURE);
}
