#include "settings.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>
#include <stdexcept>

namespace langmol {
namespace {

using Values = std::map<std::string, std::string>;

std::vector<std::string> option_names() {
    std::vector<std::string> names = {"model",   "check",   "failed",   "core",
                                      "ewindow", "isomers", "decoding", "transcript"};
    for (int i = 0; langmol_option_name(i); i++)
        names.emplace_back(langmol_option_name(i));
    return names;
}

// The same for "top_p" and "top-p", or "nconfs" and "nconf".
std::string loosely(const std::string &name) {
    std::string letters;
    for (const unsigned char c : name)
        if (std::isalpha(c))
            letters += char(std::tolower(c));
    return !letters.empty() && letters.back() == 's' ? letters.substr(0, letters.size() - 1) : letters;
}

// obabel accepts any option, so a slip would otherwise pass unnoticed.
Values own_options(const Values &options) {
    static const std::vector<std::string> names = option_names();
    Values own;
    for (const auto &option : options) {
        const std::string &given = option.first;
        if (given == "join" || given == "j" || given == "C")
            throw std::invalid_argument((given.size() == 1 ? "-" : "--") + given +
                                        " does not work with langmol");
        const auto name = std::find_if(names.begin(), names.end(), [&](const std::string &known) {
            return loosely(known) == loosely(given);
        });
        if (name != names.end() && *name != given)
            throw std::invalid_argument("there is no option --" + given + "; did you mean --" + *name + "?");
        if (name != names.end())
            own.insert(option);
    }
    return own;
}

bool serves_refining(const std::string &name) {
    static const std::set<std::string> names = {"style",  "search",  "refine-steps", "model",
                                                "device", "threads", "failed"};
    return names.count(name);
}

// The last model stays loaded, since library callers come with one molecule at a time.
std::shared_ptr<const langmol_model> load_model(const std::string &folder) {
    static std::string loaded_folder;
    static std::shared_ptr<const langmol_model> loaded;
    if (!loaded || folder != loaded_folder) {
        langmol_model *model = nullptr;
        langmol_error error;
        if (langmol_model_load(&model, folder.c_str(), &error) != LANGMOL_OK)
            throw std::invalid_argument(error.message);
        loaded.reset(model, langmol_model_free);
        loaded_folder = folder;
    }
    return loaded;
}

bool is_all(const std::string &name, const std::string &value, const char *other) {
    if (value != "all" && value != other)
        throw std::invalid_argument("--" + name + " takes " + other + " or all, not \"" + value + "\"");
    return value == "all";
}

bool is_unconstrained(const std::string &value) {
    if (value != "constrained" && value != "unconstrained")
        throw std::invalid_argument("--decoding takes constrained or unconstrained, not \"" + value + "\"");
    return value == "unconstrained";
}

double window_from(const std::string &value) {
    double window = -1;
    if (std::from_chars(value.data(), value.data() + value.size(), window).ptr !=
            value.data() + value.size() ||
        !(window >= 0))
        throw std::invalid_argument("--ewindow takes a number of kcal/mol, not \"" + value + "\"");
    return window;
}

} // namespace

void Settings::set(const std::string &name, const std::string &value) {
    langmol_error error;
    if ((name == "model" || name == "failed" || name == "core" || name == "transcript") && value.empty())
        throw std::invalid_argument("--" + name + " needs a path");
    if (name == "model")
        model = load_model(value);
    else if (name == "failed")
        failed_path = value;
    else if (name == "core")
        core = std::make_shared<Core>(value);
    else if (name == "transcript")
        transcript_path = value;
    else if (name == "decoding")
        engine.unconstrained = is_unconstrained(value);
    else if (name == "check")
        check_all = is_all(name, value, "first");
    else if (name == "isomers")
        all_isomers = is_all(name, value, "one");
    else if (name == "ewindow")
        energy_window = window_from(value);
    else if (langmol_set_option(&engine, name.c_str(), value.c_str(), &error) != LANGMOL_OK)
        throw std::invalid_argument(error.message);
}

Settings::Settings(Request request, OpenBabel::OBOp::OpMap *options) : refines(request.refines) {
    Values values = options ? own_options(*options) : Values();
    std::istringstream words(request.text);
    for (std::string word; words >> word;) {
        const size_t equals = word.find('=');
        if (equals == std::string::npos)
            throw std::invalid_argument("\"" + word + "\" after " + (refines ? "--refine" : "langmol") +
                                        " is not name=value; input files go before the options");
        values[word.substr(0, equals)] = word.substr(equals + 1);
    }
    if (refines && options && options->count("conformer"))
        values.erase("nconf"); // that is for Open Babel's own search
    if (refines)
        values.emplace("style", "gas");
    for (const auto &[name, value] : values) {
        set(name, value);
        if (refines && !serves_refining(name))
            throw std::invalid_argument("--" + name + " does not work with --refine");
    }
    if (refines && engine.device == LANGMOL_DEVICE_CUDA)
        throw std::invalid_argument("--refine runs on the CPU only");
    if (refines && engine.refine_steps == 0)
        throw std::invalid_argument("--refine needs at least one step");
    engine.energies = energy_window.has_value();
    if (!model)
        model = load_model("default");
    transcript = Transcript::open(engine, model.get(), transcript_path);
    keeps_atoms = options && options->count("noh");
}

} // namespace langmol
