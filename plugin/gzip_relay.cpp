#include "gzip_relay.hpp"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <sstream>

namespace langmol {
namespace {

const size_t PIECE = 1 << 16;

struct PutArea : std::streambuf {
    static char *end_of(std::streambuf &buffer) { return (buffer.*&PutArea::epptr)(); }
    // The buffer has to be empty.
    static void restore(std::streambuf &buffer, char *end) {
        (buffer.*&PutArea::setp)((buffer.*&PutArea::pbase)(), end);
    }
};

} // namespace

void relay_to_gzip(std::ostream &out, const std::function<void()> &write) {
    std::stringbuf gathered;
    {
        const auto put_back = [&out](std::streambuf *zip) { out.rdbuf(zip); };
        const std::unique_ptr<std::streambuf, decltype(put_back)> zip(out.rdbuf(&gathered), put_back);
        write();
    }
    const std::string text = gathered.str();
    char *const end = PutArea::end_of(*out.rdbuf());
    for (size_t at = 0; at < text.size() && out; at += PIECE) {
        errno = 0;
        if (out.write(&text[at], std::streamsize(std::min(PIECE, text.size() - at))).flush())
            PutArea::restore(*out.rdbuf(), end);
        if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO || errno == EPIPE)
            out.setstate(std::ios::badbit);
    }
}

} // namespace langmol
