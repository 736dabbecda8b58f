// What libascendcl exports for libascendsk alone. `call` names the caller in messages.
#pragma once

#include <stdbool.h>

#include "acl/acl.h"

#pragma GCC visibility push(default)
aclError gs_acl_mark_scope(const char *call, const char *name, aclrtStream, bool begins);
aclError gs_acl_fuse_scopes(const char *call, aclmdlRI);
#pragma GCC visibility pop
