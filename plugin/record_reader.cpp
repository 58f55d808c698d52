#include "record_reader.hpp"

#include "esmi.hpp"
#include "host.hpp"
#include "langmol.h"
#include "sdf_repeat.h"

#include <algorithm>
#include <cstring>
#include <sstream>
#include <utility>

using namespace OpenBabel;

namespace langmol {
namespace {

const char BLANKS[] = " \t\r\v\f";
// Open Babel's ring perception takes far more than linear time, so the limit is tested before it runs.
const size_t LONGEST_SMILES = 20 * size_t{LANGMOL_MAX_ATOMS};

std::string trimmed(const std::string &text) {
    const size_t first = text.find_first_not_of(BLANKS);
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(BLANKS) - first + 1);
}

std::string unquoted(std::string text) {
    text = trimmed(text);
    if (text.size() < 2 || text.front() != '"' || text.back() != '"' || text.find('"', 1) != text.size() - 1)
        return text;
    return text.substr(1, text.size() - 2);
}

// Removes and returns the line's first field. Without a separator, any that SMILES cannot contain will do.
std::string take_field(std::string &line, char separator) {
    const size_t quote_end = !line.empty() && line.front() == '"' ? line.find('"', 1) : std::string::npos;
    const size_t from = quote_end == std::string::npos ? 0 : quote_end;
    const size_t end = separator ? line.find(separator, from) : line.find_first_of(" \t,;", from);
    std::string field = unquoted(line.substr(0, end));
    line = end == std::string::npos ? "" : separator ? line.substr(end + 1) : trimmed(line.substr(end + 1));
    return field;
}

// Open Babel reads a string that was cut short, such as "CC(C" or "CC=", as a smaller molecule.
bool is_complete_smiles(const std::string &text) {
    return std::count(text.begin(), text.end(), '(') == std::count(text.begin(), text.end(), ')') &&
           !std::strchr("-=#:/\\", text.back());
}

bool is_counts_line(const std::string &line) {
    return line.find("V2000", 30) != std::string::npos || line.find("V3000", 20) != std::string::npos;
}

Tags sdf_tags(const char *text) {
    Tags tags;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        const size_t open = line.find('<');
        if (open == std::string::npos)
            continue;
        std::string &value = tags.emplace_back(line.substr(open + 1, line.rfind('>') - open - 1), "").second;
        while (std::getline(lines, line) && !(line = trimmed(line)).empty() && line != "$$$$")
            value.append(value.empty() ? "" : "\n").append(line);
    }
    return tags;
}

bool logged_since(unsigned warnings, const char *word) {
    if (obErrorLog.GetWarningMessageCount() == warnings)
        return false;
    const std::vector<std::string> messages = obErrorLog.GetMessagesOfLevel(obWarning);
    const size_t fresh = std::min<size_t>(messages.size(), obErrorLog.GetWarningMessageCount() - warnings);
    return std::any_of(messages.end() - long(fresh), messages.end(), [word](const std::string &message) {
        return message.find(word) != std::string::npos;
    });
}

} // namespace

bool is_mdl(OBFormat *format) {
    return std::strncmp(format->Description(), "MDL MOL", 7) == 0;
}

bool is_mol2(OBFormat *format) {
    return std::strncmp(format->Description(), "Sybyl Mol2", 10) == 0;
}

RecordReader::RecordReader(OBFormat *format, OBConversion &conversion)
    : format(format), conversion(conversion) {
    const char *description = format->Description();
    kind = is_mdl(format)                                          ? Kind::mdl
           : is_mol2(format)                                       ? Kind::mol2
           : std::strncmp(description, "Embedded SMILES", 15) == 0 ? Kind::esmi
           : std::strncmp(description, "SMILES", 6) == 0 ||
                   std::strncmp(description, "Canonical SMILES", 16) == 0
               ? Kind::smiles
               : Kind::other;
    parser.SetInFormat(format);
    parser.CopyOptions(&conversion, OBConversion::INOPTIONS);
    parser.RemoveOption(ENSEMBLE_OPTION, OBConversion::INOPTIONS);
}

std::string RecordReader::place() const {
    return kind == Kind::smiles || kind == Kind::esmi ? "line " + std::to_string(lines)
                                                      : "record " + std::to_string(records);
}

bool RecordReader::next_line(std::string &line) {
    if (unreadable || !std::getline(*conversion.GetInStream(), line))
        return false;
    lines++;
    if (line.compare(0, 3, "\xEF\xBB\xBF") == 0)
        line.erase(0, 3);
    if (!line.empty() && line.back() == '\r')
        line.pop_back();
    unreadable = lines == 1 && line.find('\0') != std::string::npos;
    return true;
}

bool RecordReader::take_header(const std::string &line) {
    const size_t at = line.find_first_of("\t,;");
    const char between = at == std::string::npos ? '\0' : line[at];
    std::string rest = line;
    for (size_t column = 0; !rest.empty(); column++) {
        std::string field = take_field(rest, between);
        std::transform(field.begin(), field.end(), field.begin(),
                       [](unsigned char c) { return std::tolower(c); });
        if (field.find("smiles") == std::string::npos && field != "smi" && field != "structure")
            continue;
        // A molecule may have "smiles" in its title; a header does not start with one.
        OBMol first;
        obErrorLog.StopLogging();
        const bool is_molecule =
            column > 0 && parser.ReadString(&first, line.substr(0, line.find_first_of(" \t,;")));
        obErrorLog.StartLogging();
        smiles_column = is_molecule ? 0 : column;
        separator = smiles_column ? between : '\0';
        return !is_molecule;
    }
    return false;
}

bool RecordReader::next_smiles() {
    for (std::string line; next_line(line);) {
        if (line.find_first_not_of(" \t\r\v\f,;\x1a") == std::string::npos || trimmed(line).front() == '#' ||
            (records == 0 && take_header(trimmed(line))))
            continue;
        line = separator ? line : trimmed(line);
        title.clear();
        for (size_t column = 0; column < smiles_column; column++) {
            const std::string field = take_field(line, separator);
            title = column == 0 ? field : title;
        }
        text = take_field(line, separator);
        title = smiles_column ? title : unquoted(line);
        return true;
    }
    return false;
}

bool RecordReader::next_esmi() {
    while (next_line(text))
        if (is_esmi_sample(text))
            return true;
    return false;
}

bool RecordReader::next_mdl() {
    for (bool more = true; more;) {
        std::vector<std::string> record;
        std::string line;
        while ((more = next_line(line)) && line.compare(0, 4, "$$$$") != 0)
            record.push_back(line);
        const auto is_blank = [](const std::string &row) {
            return row.find_first_not_of(" \t\r\x1a") == std::string::npos;
        };
        const auto content = std::find_if_not(record.begin(), record.end(), is_blank);
        if (content == record.end())
            continue;
        // A title may be blank, so only the counts line tells where a record starts.
        const auto counts = std::find_if(record.begin(), record.end(), is_counts_line);
        auto first = counts != record.end() && counts - record.begin() > 3 && content >= counts - 3
                         ? counts - 3
                         : record.begin();
        title = trimmed(*first);
        for (text.clear(); first != record.end(); ++first)
            text.append(*first) += '\n';
        text += "$$$$\n";
        return true;
    }
    return false;
}

bool RecordReader::next_mol2() {
    static const std::string start = "@<TRIPOS>MOLECULE";
    text = std::exchange(next_record, "");
    bool started = !text.empty();
    std::string line, comments; // which belong to the record that follows them
    while (next_record.empty() && next_line(line)) {
        line.erase(line.find_last_not_of(BLANKS) + 1) += '\n';
        const bool starts = line.compare(0, start.size(), start) == 0;
        comments += line;
        if (line[0] != '#' && line[0] != '\n')
            (starts && started ? next_record : text) += std::exchange(comments, "");
        started |= starts;
    }
    const size_t name = started ? text.find(start) + start.size() + 1 : text.size();
    title = trimmed(text.substr(std::min(name, text.size()), text.find('\n', name) - name));
    return !text.empty();
}

bool RecordReader::next_text() {
    return std::exchange(text_waits, false) || (kind == Kind::smiles ? next_smiles()
                                                : kind == Kind::esmi ? next_esmi()
                                                : kind == Kind::mdl  ? next_mdl()
                                                                     : next_mol2());
}

bool RecordReader::next_repeat(std::vector<double> &coordinates, Tags &tags, const Tags &last_tags) {
    // Open Babel takes a missing title from the tags.
    if (kind != Kind::mdl || title.empty() || !next_text())
        return false;
    const char *rest =
        sdf_read_repeat(coordinates.data(), text.c_str(), parsed_text.c_str(), int(coordinates.size() / 3));
    tags = sdf_tags(rest ? rest : "");
    text_waits = !rest || !is_same_isomer(tags, last_tags);
    records += !text_waits;
    return !text_waits;
}

void RecordReader::parse(OBMol &mol) {
    const unsigned warnings = obErrorLog.GetWarningMessageCount();
    const bool smiles = kind == Kind::smiles;
    if (unreadable)
        last_problem = "the file is UTF-16 or binary; save it as UTF-8 text";
    else if (kind == Kind::esmi)
        last_problem = parse_esmi(mol, text).reason;
    else if (smiles && text.size() > LONGEST_SMILES)
        last_problem = "it is past the limit of " + std::to_string(LANGMOL_MAX_ATOMS) + " atoms";
    else if (kind == Kind::mdl && text.find("\nM  END") == std::string::npos &&
             text.find("V2000") != std::string::npos)
        last_problem = "the record is cut short: it has no \"M  END\" line";
    else if (text.empty() || (smiles && !is_complete_smiles(text)) || !parser.ReadString(&mol, text))
        last_problem =
            smiles ? "\"" + text.substr(0, 200) + "\" is not valid SMILES" : "Open Babel cannot read it";
    else if (logged_since(warnings, "kekulize"))
        last_problem = "its aromatic bonds have no Kekule form (a missing [nH] or charge?)";
    else if (smiles && !mol.HasData(WrittenSmiles::NAME))
        WrittenSmiles::attach(mol, text);
    if (smiles)
        mol.SetTitle(title);
    parsed_text = text;
}

bool RecordReader::next_other(OBMol &mol) {
    std::istream &input = *conversion.GetInStream();
    if (unreadable || !input.good() || input.peek() == EOF)
        return false;
    if (!format->ReadMolecule(&mol, &conversion)) {
        if (input.eof() && records > 0 && mol.Empty() && !*mol.GetTitle())
            return false; // only blank lines were left
        last_problem = "Open Babel cannot read it";
        unreadable = format->SkipObjects(0, &conversion) != 1;
        if (unreadable && input.good())
            last_problem += ", or anything after it";
    }
    title = mol.GetTitle();
    return true;
}

bool RecordReader::next(OBMol &mol) {
    mol.Clear();
    last_problem.clear();
    if (!(kind == Kind::other ? next_other(mol) : next_text()))
        return false;
    records++;
    if (kind != Kind::other)
        parse(mol);
    if (last_problem.empty() && mol.Empty())
        last_problem = "it has no atoms";
    if (!last_problem.empty()) {
        mol.Clear();
        mol.SetTitle(title);
    }
    return true;
}

bool RecordReader::skip() {
    OBMol unused;
    if (kind == Kind::other)
        return next(unused);
    const bool found = next_text();
    records += found;
    return found;
}

} // namespace langmol
