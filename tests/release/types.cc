// Names each type and constant that the release's programs have compiled in, for abidiff.
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/channel.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/grid.h"
#include "mpsystem/services/links.h"
#include "mpsystem_c.h"

namespace mpsystem {

void interface_types(MPSystem&, Options&, Gather&, Envelope&, Notice&, Event&, JobInfo&, Counters&,
                     Error&, BufferTooSmall&) {}

void service_types(Dispatcher&, Interrupted&, ActiveMessages&, Routing&, Handler<int>&, Channel&,
                   ChannelGroup&, Region&, Grid&, Link&, Located<double>&, detail::OpenRun&,
                   detail::Reduction&) {}

void c_types(mpsystem_envelope&, mpsystem_notice&) {}

// A new value gives another symbol.
template <long long... Values>
struct Constants {};

void constants(Constants<main_pe, max_opcode, opcode_count, max_message_size,
                         max_system_message_size, max_active_message_size, MPSYSTEM_FOREVER,
                         MPSYSTEM_ERROR, MPSYSTEM_TOO_SMALL, detail::run_key(1, 2, 3)>&) {}

}  // namespace mpsystem
