// SuperKernel scopes on captured streams. Link with -lascendsk -lascendcl.
#pragma once

#include "../acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif

// The reference's options tune its hardware, so graphsink has none and never reads them.
typedef struct aclskOptions aclskOptions;

// A name has 1 to 255 bytes. A null name forbids fusion.
aclError aclskScopeBegin(const char *name, aclrtStream stream);
aclError aclskScopeEnd(const char *name, aclrtStream stream);
// Makes one dispatch of each run of tasks that lie in the same scopes.
aclError aclskOptimize(aclmdlRI instance, aclskOptions *options);

#ifdef __cplusplus
}
#endif
