// libascendsk. Captures live in libascendcl, which therefore does the work.
#pragma GCC visibility push(default)
#include "super_kernel/super_kernel.h"
#pragma GCC visibility pop

#include "../scopes.h"

aclError aclskScopeBegin(const char *name, aclrtStream stream) {
    return gs_acl_mark_scope(__func__, name, stream, true);
}

aclError aclskScopeEnd(const char *name, aclrtStream stream) {
    return gs_acl_mark_scope(__func__, name, stream, false);
}

aclError aclskOptimize(aclmdlRI instance, aclskOptions *options) {
    (void)options;
    return gs_acl_fuse_scopes(__func__, instance);
}
