#pragma once

namespace mpsystem::os {

// Whether this thread's seccomp filter, if it has one, lets process_vm_readv and process_vm_writev
// through. Asking is safe even if it kills for them.
bool filter_allows_process_vm();

}  // namespace mpsystem::os
