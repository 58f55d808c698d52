#include "ledger.hpp"

#include "host.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>
#include <stdexcept>

namespace langmol {
namespace {

std::string counted(size_t count, const char *noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

} // namespace

std::string printable(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    return text;
}

Ledger::Ledger(const std::string &failed_path) : on_terminal(isatty(STDERR_FILENO)) {
    if (failed_path.empty())
        return;
    failed_file.open(failed_path);
    if (!(failed_file << "title\tplace\treason" << std::endl))
        throw std::invalid_argument("cannot write " + failed_path + ": " + std::strerror(errno));
}

void Ledger::say(const std::string &line) {
    std::cerr << (progress_shown ? "\r\33[K" : "") + ("langmol: " + printable(line)) + '\n';
    progress_shown = false;
}

bool Ledger::progress_is_due() const {
    return on_terminal && Clock::now() - last_progress > std::chrono::milliseconds(500);
}

void Ledger::note_progress(double share) {
    last_progress = Clock::now();
    const double seconds = std::chrono::duration<double>(last_progress - start).count();
    const long left = share > 0 ? std::lround(seconds * (1 - share) / share) : -1;
    const std::string time =
        left < 0 ? ""
                 : ", " + (left < 120 ? std::to_string(left) + " s" : std::to_string(left / 60) + " min") +
                       " left";
    std::cerr << "\r\33[Klangmol: " + counted(molecules, "molecule") + ", " +
                     std::to_string(std::lround(double(molecules) / seconds)) + " per second" + time + "\r";
    progress_shown = true;
}

void Ledger::note_written(int conformers, bool by_fallback, bool counts) {
    molecules += counts;
    records += conformers;
    fallbacks += by_fallback && counts;
}

void Ledger::note_failure(const std::string &title, const std::string &place, const std::string &reason) {
    failures++;
    say((title.empty() ? "the molecule" : "\"" + title + "\"") + " at " + place + ": " + reason);
    if (failed_file.is_open() && !(failed_file << printable(title) << '\t' << printable(place) << '\t'
                                               << printable(reason) << std::endl))
        note_breakdown("cannot write the file of failures");
}

void Ledger::note_breakdown(const std::string &reason) {
    if (!broke_down)
        say(reason);
    broke_down = true;
}

int Ledger::finish() {
    say(counted(records, "conformer") + " of " + counted(molecules, "molecule") +
        (fallbacks ? " (" + std::to_string(fallbacks) + " by distance geometry)" : "") + ", " +
        std::to_string(failures) + " failed" + (broke_down ? ", stopped early" : ""));
    return broke_down ? EXIT_BROKE_DOWN : failures ? EXIT_SOME_FAILED : 0;
}

} // namespace langmol
