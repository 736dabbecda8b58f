// Listing and choosing gears. The choice travels in the dataset, as the model's last input.
#include "models.h"

#define NOT_A_GEAR ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID

static const char *const OPTIONS[] = {"", "dynamic_batch_size", "dynamic_image_size",
                                      "dynamic_dims"};

static const gs_int *row_of(const model *m, int gear) { return m->gears + gear * m->gear_step; }

// The dims of all real inputs follow the option's values in each row.
static size_t input_dim_count(const model *m) {
    size_t count = 0;
    for (gs_int i = 0; i < m->program->input_count; i++) count += m->program->inputs[i].rank;
    return count;
}

static aclError choice_in(const model *m, const aclmdlDataset *inputs, void **choice) {
    size_t last = m->counts[INPUTS] - 1;
    return entry_memory(inputs, last, m->ports[INPUTS][last].bytes,
                        ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID, choice);
}

static void gear_values(const model *m, int gear, int32_t *values) {
    for (int i = 0; i < m->gear_width; i++) values[i] = row_of(m, gear)[i];
}

aclError chosen_gear(const model *m, const aclmdlDataset *inputs, int *gear) {
    void *choice;
    TRY(choice_in(m, inputs, &choice));
    int32_t values[m->gear_width];
    for (*gear = 0; *gear < m->gear_count; ++*gear)
        if (gear_values(m, *gear, values), !memcmp(values, choice, sizeof values))
            return ACL_SUCCESS;
    return refuse(NOT_A_GEAR, "the model has %s, but no gear is set in the dataset",
                  OPTIONS[m->gear_kind]);
}

static aclError choose(uint32_t id, aclmdlDataset *inputs, size_t index, unsigned kind,
                       const gs_int *wanted, size_t count) {
    FIND_MODEL(m, id);
    CHECK(m->gear_kind == kind, "the model was not built with %s", OPTIONS[kind]);
    CHECK(index == m->counts[INPUTS] - 1, "'%s' is input %zu, not %zu", ACL_DYNAMIC_TENSOR_NAME,
          m->counts[INPUTS] - 1, index);
    void *choice;
    TRY(choice_in(m, inputs, &choice));
    CHECK(wanted, "`dims` is null");
    REQUIRE(kind != DIMS_GEARS || count == input_dim_count(m), NOT_A_GEAR,
            "the inputs have %zu dims in all, not %zu", input_dim_count(m), count);
    for (int gear = 0; gear < m->gear_count; gear++) {
        if (memcmp(row_of(m, gear) + (kind == DIMS_GEARS) * m->gear_width, wanted,
                   count * sizeof *wanted))
            continue;
        int32_t values[m->gear_width];
        gear_values(m, m->current_gear = gear, values);
        memcpy(choice, values, sizeof values);
        return ACL_SUCCESS;
    }
    return refuse(NOT_A_GEAR, "that is none of the %d gears in the model's %s", m->gear_count,
                  OPTIONS[kind]);
}

aclError aclmdlSetDynamicBatchSize(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   uint64_t batch) {
    ENTER;
    return choose(id, inputs, index, BATCH_GEARS, (gs_int[]){batch}, 1);
}

aclError aclmdlSetDynamicHWSize(uint32_t id, aclmdlDataset *inputs, size_t index, uint64_t height,
                                uint64_t width) {
    ENTER;
    return choose(id, inputs, index, IMAGE_GEARS, (gs_int[]){height, width}, 2);
}

aclError aclmdlSetInputDynamicDims(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   const aclmdlIODims *dims) {
    ENTER;
    CHECK(!dims || dims->dimCount <= ACL_MAX_DIM_CNT, "dimCount is above %d", ACL_MAX_DIM_CNT);
    return choose(id, inputs, index, DIMS_GEARS, dims ? dims->dims : NULL,
                  dims ? dims->dimCount : 0);
}

static size_t count_of(const model *m, unsigned kind) {
    return m->gear_kind == kind ? m->gear_count : 0;
}

aclError aclmdlGetDynamicBatch(const aclmdlDesc *desc, aclmdlBatch *batch) {
    ENTER;
    DESCRIBED(m, desc);
    GIVEN(batch);
    batch->batchCount = count_of(m, BATCH_GEARS);
    for (size_t gear = 0; gear < batch->batchCount; gear++) batch->batch[gear] = *row_of(m, gear);
    return ACL_SUCCESS;
}

aclError aclmdlGetDynamicHW(const aclmdlDesc *desc, size_t index, aclmdlHW *hw) {
    ENTER;
    (void)index;
    DESCRIBED(m, desc);
    GIVEN(hw);
    hw->hwCount = count_of(m, IMAGE_GEARS);
    for (size_t gear = 0; gear < hw->hwCount; gear++)
        memcpy(hw->hw[gear], row_of(m, gear), sizeof *hw->hw);
    return ACL_SUCCESS;
}

aclError aclmdlGetInputDynamicGearCount(const aclmdlDesc *desc, size_t index, size_t *count) {
    ENTER;
    (void)index;
    DESCRIBED(m, desc);
    GIVEN(count);
    return *count = count_of(m, DIMS_GEARS), ACL_SUCCESS;
}

aclError aclmdlGetInputDynamicDims(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims,
                                   size_t count) {
    ENTER;
    (void)index;
    DESCRIBED(m, desc);
    GIVEN(dims);
    size_t gears = count_of(m, DIMS_GEARS), length = input_dim_count(m);
    CHECK(count >= gears, "there are %zu gears, but room for %zu", gears, count);
    CHECK(!gears || length <= ACL_MAX_DIM_CNT, "the inputs have over %d dims in all",
          ACL_MAX_DIM_CNT);
    for (size_t gear = 0; gear < gears; gear++) {
        dims[gear] = (aclmdlIODims){.dimCount = length};
        memcpy(dims[gear].dims, row_of(m, gear) + m->gear_width, length * sizeof(gs_int));
    }
    return ACL_SUCCESS;
}
