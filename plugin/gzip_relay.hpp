// Open Babel's gzip stream loses one byte of its buffer each time that it fills or is flushed, and overruns
// it after 4,096 times, which is a few dozen ensembles. It also ignores failed writes. So text is gathered
// here, and handed over in pieces between which the buffer is restored.
#pragma once

#include <functional>
#include <ostream>

namespace langmol {

// Runs `write`, which writes to the gzip stream `out`.
void relay_to_gzip(std::ostream &out, const std::function<void()> &write);

} // namespace langmol
