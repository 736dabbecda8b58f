// float_mode MODEL.om: runs y = x * x in hostile floating-point modes. The workers start in the first.
#define _GNU_SOURCE
#include <fcntl.h>
#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "graphsink.h"

enum { COUNT = 1 << 18 };
static float x[COUNT], y[COUNT], expected[COUNT];

static void set_mode(int rounding, int flushes, int traps) {
    fesetenv(FE_DFL_ENV);
    fesetround(rounding);
    if (traps) feenableexcept(FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);  // few Arm cores have traps
    fenv_t mode;
    fegetenv(&mode);
#ifdef __x86_64__
    mode.__mxcsr |= flushes * 0x8040;
#else
    mode.__fpcr |= flushes << 24;
#endif
    fesetenv(&mode);
}

int main(int count, char **arguments) {
    float values[] = {1e-20f, 1.1f, 1.3f, 1e30f};
    for (int i = 0; i < COUNT; i++) x[i] = values[i % 4], expected[i] = x[i] * x[i];
    char error[GS_ERROR_BYTES];
    gs_model *model = gs_open(open(arguments[count - 1], O_RDONLY), NULL, 3, error);
    if (!model || !gs_load(model, error)) return puts(error), 1;
    for (int turn = 0; turn < 200; turn++) {
        int roundings[] = {FE_UPWARD, FE_TONEAREST, FE_TOWARDZERO};
        set_mode(roundings[turn % 3], turn % 2 == 0, turn % 5 == 0);
        fenv_t before = {0}, after = {0};
        fegetenv(&before);
        gs_tensor input = {x, sizeof x, 1, {COUNT}}, output = {y, sizeof y};
        if (gs_execute(model, &input, &output, NULL, error)) return puts(error), 1;
        fegetenv(&after);
        if (memcmp(&before, &after, sizeof before)) return printf("turn %d: mode\n", turn), 1;
        if (memcmp(y, expected, sizeof y)) return printf("turn %d: result\n", turn), 1;
    }
    return 0;
}
