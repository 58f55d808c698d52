#include "tags.hpp"

#include "host.hpp"
#include "record_reader.hpp"

#include <openbabel/generic.h>

#include <cstring>

using namespace OpenBabel;

namespace langmol {
namespace {

const std::string PREFIX = "LANGMOL_";

struct StoredTags : OBGenericData {
    explicit StoredTags(std::vector<Tags> tags)
        : OBGenericData(STORED_TAGS, OBGenericDataType::CustomData2, local), tags(std::move(tags)) {}
    OBGenericData *Clone(OBBase * /*parent*/) const override { return new StoredTags(tags); }
    std::vector<Tags> tags;
};

bool is_ours(const std::string &text) {
    return text.compare(0, PREFIX.size(), PREFIX) == 0;
}

} // namespace

Tags tags_of(OBMol &mol) {
    Tags tags;
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::PairData))
        if (data->GetOrigin() != local)
            tags.emplace_back(data->GetAttribute(), data->GetValue());
    return tags;
}

const char *value_of(const Tags &tags, const char *name) {
    for (const auto &tag : tags)
        if (tag.first == name)
            return tag.second.c_str();
    return "";
}

bool is_same_isomer(const Tags &first, const Tags &second) {
    return std::strcmp(value_of(first, "LANGMOL_ISOMER"), value_of(second, "LANGMOL_ISOMER")) == 0;
}

void delete_tags(OBMol &mol) {
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::PairData))
        if (is_ours(data->GetAttribute()))
            mol.DeleteData(data);
    for (OBGenericData *data : mol.GetAllData(OBGenericDataType::CommentData))
        if (is_ours(static_cast<OBCommentData *>(data)->GetData()))
            mol.DeleteData(data);
}

std::string comment_from(const Tags &tags) {
    std::string line;
    for (const auto &[name, value] : tags)
        if (is_ours(name))
            line.append(line.empty() ? "" : " ").append(name).append("=").append(value);
    return line;
}

void set_tags(OBMol &mol, const Tags &tags, OBFormat *format) {
    delete_tags(mol);
    for (const auto &[name, value] : tags) {
        if (!is_ours(name) && mol.HasData(name))
            mol.DeleteData(name);
        auto *pair = new OBPairData;
        mol.SetData(pair);
        pair->SetAttribute(name);
        pair->SetValue(value);
        pair->SetOrigin(userInput);
    }
    const std::string line = format && is_mol2(format) ? comment_from(tags) : "";
    if (!line.empty() && !mol.HasData(OBGenericDataType::CommentData)) {
        auto *comment = new OBCommentData;
        mol.SetData(comment);
        comment->SetData(line);
    }
}

void store_tags(OBMol &mol, std::vector<Tags> tags) {
    if (OBGenericData *old = mol.GetData(STORED_TAGS))
        mol.DeleteData(old);
    mol.SetData(new StoredTags(std::move(tags)));
}

std::vector<Tags> tags_per_conformer(OBMol &mol) {
    const auto *stored = dynamic_cast<StoredTags *>(mol.GetData(STORED_TAGS));
    if (stored && size_t(mol.NumConformers()) == stored->tags.size())
        return stored->tags;
    Tags ours;
    for (const auto &tag : tags_of(mol))
        if (is_ours(tag.first))
            ours.push_back(tag);
    std::vector<Tags> each(mol.NumConformers(), ours);
    return each;
}

void show_stored_tags(OBMol &mol, OBFormat *format) {
    const auto *stored = dynamic_cast<StoredTags *>(mol.GetData(STORED_TAGS));
    for (int c = 0; stored && size_t(mol.NumConformers()) == stored->tags.size() && c < mol.NumConformers();
         c++)
        if (mol.GetConformer(c) == mol.GetCoordinates())
            set_tags(mol, stored->tags[c], format);
}

} // namespace langmol
