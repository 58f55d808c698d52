#include "cml.h"

#include "xml.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PRINT_ATTRIBUTE(xml, name, ...)                                                                      \
    xml_note(xml, xmlTextWriterWriteFormatAttribute((xml)->writer, BAD_CAST name, __VA_ARGS__))

static void put_atom(Xml *xml, const CmlRecord *record, int index) {
    const langmol_atom *atom = &record->molecule->atoms[index];
    xml_open(xml, "atom");
    PRINT_ATTRIBUTE(xml, "id", "a%d", index + 1);
    xml_attribute(xml, "elementType", record->symbols[index]);
    if (atom->charge)
        PRINT_ATTRIBUTE(xml, "formalCharge", "%d", atom->charge);
    if (atom->isotope)
        PRINT_ATTRIBUTE(xml, "isotopeNumber", "%d", atom->isotope);
    for (int k = 0; k < 3; k++) {
        /* From whole numbers, since the host's locale may use a decimal comma. */
        const long digits = lrint(record->coordinates[3 * index + k] * 1e4);
        PRINT_ATTRIBUTE(xml, ((char[]){(char)('x' + k), '3', '\0'}), "%s%ld.%04ld", digits < 0 ? "-" : "",
                        labs(digits) / 10000, labs(digits) % 10000);
    }
    xml_note(xml, xmlTextWriterEndElement(xml->writer));
}

static void put_molecule(Xml *xml, const CmlRecord *record) {
    const langmol_molecule *molecule = record->molecule;
    xml_open(xml, "molecule");
    xml_attribute(xml, "title", record->title);
    xml_open(xml, "atomArray");
    for (int i = 0; i < molecule->atom_count; i++)
        put_atom(xml, record, i);
    xml_close(xml);
    xml_open(xml, "bondArray");
    for (const langmol_bond *bond = molecule->bonds; bond < molecule->bonds + molecule->bond_count; bond++) {
        xml_open(xml, "bond");
        PRINT_ATTRIBUTE(xml, "atomRefs2", "a%d a%d", bond->first + 1, bond->second + 1);
        PRINT_ATTRIBUTE(xml, "order", "%d", bond->order);
        xml_note(xml, xmlTextWriterEndElement(xml->writer));
    }
    xml_close(xml);
    xml_open(xml, "propertyList");
    for (int t = 0; t < record->tag_count; t++) {
        xml_open(xml, "property");
        xml_attribute(xml, "title", record->tags[2 * t]);
        xml_open(xml, "scalar");
        xml_text(xml, record->tags[2 * t + 1]);
        xml_close(xml);
        xml_close(xml);
    }
    xml_close(xml);
    xml_close(xml);
}

char *cml_record(const CmlRecord *record) {
    xmlBufferPtr buffer = xmlBufferCreate();
    Xml xml = {buffer ? xmlNewTextWriterMemory(buffer, 0) : NULL, false};
    xml_note(&xml, xmlTextWriterSetIndent(xml.writer, 1));
    put_molecule(&xml, record);
    xmlFreeTextWriter(xml.writer);
    char *text = xml.failed ? NULL : strdup((const char *)xmlBufferContent(buffer));
    xmlBufferFree(buffer);
    return text;
}
