// Compute groups: sets of cores. A group's id is its position in GRAPHSINK_GROUPS.
#include "streams.h"

static gs_cores usable, groups[GS_MOST_GROUPS];
static int group_count;

typedef struct {
    object base;
    int count;  // 0 until it is filled
    int32_t details[GS_MOST_GROUPS][ACL_GROUP_GROUPID_INT + 1];
} group_info;

aclError read_groups(void) {
    char error[GS_ERROR_BYTES];
    gs_usable_cores(&usable);
    CHECK((group_count = gs_groups(groups, error)), "%s", error);
    return ACL_SUCCESS;
}

pool *default_pool(void) { return pool_for(&usable, false); }

static bool confines(int id) { return memcmp(&groups[id], &usable, sizeof usable); }

aclError aclrtGetGroupCount(uint32_t *count) {
    ENTER_IN_CONTEXT;
    GIVEN(count);
    return *count = group_count, ACL_SUCCESS;
}

aclrtGroupInfo *aclrtCreateGroupInfo(void) {
    ENTER;
    return require_context(NULL) ? NULL : publish(create(sizeof(group_info), NULL), GROUP_INFO);
}

aclError aclrtDestroyGroupInfo(aclrtGroupInfo *handle) {
    ENTER;
    return destroy(handle, GROUP_INFO);
}

aclError aclrtGetAllGroupInfo(aclrtGroupInfo *handle) {
    ENTER_IN_CONTEXT;
    FIND(group_info, info, handle, GROUP_INFO);
    for (int id = 0; id < group_count; id++) {
        // Each core runs all three kinds of kernel, and each worker can copy.
        int cores = gs_core_count(&groups[id]);
        int workers = pool_size(pool_for(&groups[id], confines(id)));
        int32_t details[] = {cores, cores, cores, workers, workers, id};
        memcpy(info->details[id], details, sizeof details);
    }
    info->count = group_count;
    return ACL_SUCCESS;
}

aclError aclrtGetGroupInfoDetail(const aclrtGroupInfo *handle, int32_t index,
                                 aclrtGroupAttr attribute, void *value, size_t capacity,
                                 size_t *written) {
    ENTER;
    FIND(group_info, info, handle, GROUP_INFO);
    GIVEN(value);
    GIVEN(written);
    CHECK(info->count, "the group info is empty; call aclrtGetAllGroupInfo");
    CHECK(index >= 0 && index < info->count, "there is no index %d in %d groups", index,
          info->count);
    CHECK((unsigned)attribute <= ACL_GROUP_GROUPID_INT, "%d is no attribute of a group", attribute);
    CHECK(capacity >= sizeof(int32_t), "the value needs 4 bytes, but has %zu", capacity);
    memcpy(value, &info->details[index][attribute], *written = sizeof(int32_t));
    return ACL_SUCCESS;
}

aclError aclrtSetGroup(int32_t id) {
    ENTER;
    context *current;
    TRY(require_context(&current));
    REQUIRE(id >= 0 && id < group_count, ACL_ERROR_RT_GROUP_NOT_CREATE,
            "there is no group %d; GRAPHSINK_GROUPS gives the ids 0 to %d", id, group_count - 1);
    current->pool = pool_for(&groups[id], confines(id));
    return ACL_SUCCESS;
}
