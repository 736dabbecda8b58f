// Checks every load and store of the kernels that were compiled with Clang's kernel-address
// sanitizer. An access outside the launch's memory is not made: the kernel is left at once.
#pragma once

#include "abi.h"

#define HIDDEN __attribute__((visibility("hidden")))

typedef gs_int i64;
typedef __UINT64_TYPE__ u64;

typedef struct { i64 bytes, writable; } extent;

// What the driver passes to `check_bounds` as its sizes.
typedef struct {
    gs_kernel *kernel;
    const i64 *sizes;
    i64 size_count, scratch_bytes, message, buffer_count;
    const extent *buffers;
} limits;

typedef struct {
    const gs_call *call;
    u64 scratch, stack_end;
    void *resume;   // the stack pointer at which `gs_enter` saved its caller's registers
    i64 shown[2];   // of a stray access: its bytes, and its distance from the nearest buffer
} watch;

// Generated code has no thread-local storage, so a thread finds its watch by its thread pointer.
#define SEATS 1024
static struct { void *thread; watch *watch; } seats[SEATS];

static u64 first_seat(void) { return (u64)__builtin_thread_pointer() / 4096 * 31 % SEATS; }

static watch *own_watch(void) {
    for (u64 i = first_seat();; i = (i + 1) % SEATS)
        if (__atomic_load_n(&seats[i].thread, __ATOMIC_RELAXED) == __builtin_thread_pointer())
            return seats[i].watch;
}

// setjmp and longjmp without a C library: `gs_leave(*resume)` returns from `gs_enter`.
HIDDEN void gs_enter(gs_call *call, i64 begin, i64 end, void *scratch, gs_kernel *kernel, void **resume);
HIDDEN _Noreturn void gs_leave(void *resume);
#ifdef __x86_64__
__asm__(".text\n gs_enter: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "push %rax; mov %rsp, (%r9); call *%r8; mov %rsp, %rdi\n"
        "gs_leave: mov %rdi, %rsp\n"
        "pop %rax; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; vzeroupper; ret\n");
#else
#define SAVED(move)                                                                                \
    move " x29, x30, [sp];" move " x19, x20, [sp, 16];" move " x21, x22, [sp, 32];"                \
    move " x23, x24, [sp, 48];" move " x25, x26, [sp, 64];" move " x27, x28, [sp, 80];"            \
    move " d8, d9, [sp, 96];" move " d10, d11, [sp, 112];" move " d12, d13, [sp, 128];"            \
    move " d14, d15, [sp, 144]\n"
__asm__(".text\n gs_enter: sub sp, sp, 160\n" SAVED("stp")
        "mov x9, sp; str x9, [x5]; blr x4; mov x0, sp\n"
        "gs_leave: mov sp, x0\n" SAVED("ldp") "add sp, sp, 160; ret\n");
#endif

void check_bounds(gs_call *call, i64 begin, i64 end, void *scratch) {
    const limits *l = (const limits *)call->sizes;
    gs_call own = {call->buffers, l->sizes};
    watch w = {call, (u64)scratch, (u64)__builtin_frame_address(0)};
    u64 seat = first_seat();
    for (void *none = 0; !__atomic_compare_exchange_n(&seats[seat].thread, &none,
                                                      __builtin_thread_pointer(), 0,
                                                      __ATOMIC_ACQUIRE, __ATOMIC_RELAXED); none = 0)
        seat = (seat + 1) % SEATS;
    seats[seat].watch = &w;
    gs_enter(&own, begin, end, scratch, l->kernel, &w.resume);
    __atomic_store_n(&seats[seat].thread, 0, __ATOMIC_RELEASE);
    i64 none = 0, fault = w.shown[0] ? l->message + 1 : own.fault;
    const i64 *shown = w.shown[0] ? w.shown : own.shown;
    if (fault && __atomic_compare_exchange_n(&call->fault, &none, fault, 0, __ATOMIC_RELAXED,
                                             __ATOMIC_RELAXED))
        call->shown[0] = shown[0], call->shown[1] = shown[1];
}

extern HIDDEN const char __ehdr_start[], _end[];

static _Bool inside(u64 at, u64 bytes, u64 start, u64 length) {
    return at - start <= length && bytes <= length - (at - start);
}

static void check(u64 at, u64 bytes, _Bool writes) {
    watch *w = own_watch();
    const limits *l = (const limits *)w->call->sizes;
    u64 stack = (u64)__builtin_frame_address(0) - 128;  // a leaf may use the bytes below its frame
    if (!bytes || inside(at, bytes, stack, w->stack_end - stack)) return;
    if (inside(at, bytes, w->scratch, l->scratch_bytes)) return;
    i64 nearest = at - w->scratch;
    for (i64 i = 0; i < l->buffer_count; i++) {
        u64 start = (u64)w->call->buffers[i];
        if (inside(at, bytes, start, l->buffers[i].bytes) && (!writes || l->buffers[i].writable))
            return;
        if (__builtin_llabs(at - start) < __builtin_llabs(nearest)) nearest = at - start;
    }
    if (!writes && (inside(at, bytes, (u64)__ehdr_start, _end - __ehdr_start) ||
                    inside(at, bytes, (u64)w->call->buffers, 8 * l->buffer_count) ||
                    inside(at, bytes, (u64)l->sizes, 8 * l->size_count)))
        return;
    w->shown[0] = bytes, w->shown[1] = nearest;
    gs_leave(w->resume);
}

#define CHECKS(bytes)                                                                              \
    void __asan_load##bytes##_noabort(u64 at) { check(at, bytes, 0); }                             \
    void __asan_store##bytes##_noabort(u64 at) { check(at, bytes, 1); }
CHECKS(1) CHECKS(2) CHECKS(4) CHECKS(8) CHECKS(16)
void __asan_loadN_noabort(u64 at, u64 bytes) { check(at, bytes, 0); }
void __asan_storeN_noabort(u64 at, u64 bytes) { check(at, bytes, 1); }

void *__asan_memcpy(void *to, const void *from, u64 bytes) {
    check((u64)from, bytes, 0), check((u64)to, bytes, 1);
    return __builtin_memcpy(to, from, bytes);
}

void *__asan_memset(void *to, int byte, u64 bytes) {
    check((u64)to, bytes, 1);
    return __builtin_memset(to, byte, bytes);
}
