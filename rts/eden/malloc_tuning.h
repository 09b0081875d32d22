#pragma once

namespace mpsystem::eden {

// Eden takes and frees 40 MiB with malloc for every message that it packs, and glibc maps and
// unmaps that each time. This has glibc keep it, unless the user has chosen otherwise.
void keep_pack_buffers();

}  // namespace mpsystem::eden
