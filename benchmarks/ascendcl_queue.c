// Queues runs from C, so that Python's calls do not count against queueing.
#include "acl/acl.h"

aclError queue_runs(int count, uint32_t id, aclmdlDataset *in, aclmdlDataset *out, aclrtStream on) {
    aclError failure = ACL_SUCCESS;
    while (count-- && !failure) failure = aclmdlExecuteAsync(id, in, out, on);
    return failure;
}
