#include "xml.h"

#include <libxml/chvalid.h>

#include <stdlib.h>
#include <string.h>

void xml_note(Xml *xml, int result) {
    xml->failed |= result < 0;
}

void xml_open(Xml *xml, const char *element) {
    xml_note(xml, xmlTextWriterStartElement(xml->writer, BAD_CAST element));
}

void xml_close(Xml *xml) {
    xml_note(xml, xmlTextWriterFullEndElement(xml->writer));
}

void xml_attribute(Xml *xml, const char *name, const char *value) {
    xml_note(xml, xmlTextWriterStartAttribute(xml->writer, BAD_CAST name));
    xml_text(xml, value);
    xml_note(xml, xmlTextWriterEndAttribute(xml->writer));
}

void xml_text(Xml *xml, const char *text) {
    xmlChar *copy = BAD_CAST strdup(text);
    const size_t length = strlen(text);
    for (size_t at = 0; copy && at < length;) {
        int size = length - at < 4 ? (int)(length - at) : 4;
        const int character = xmlGetUTF8Char(copy + at, &size);
        if (character > 0 && xmlIsCharQ(character))
            at += (size_t)size;
        else
            copy[at++] = '?';
    }
    xml_note(xml, copy ? xmlTextWriterWriteString(xml->writer, copy) : -1);
    free(copy);
}
