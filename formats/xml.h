/* libxml2's writer, with failures gathered so that they are checked once. */
#pragma once

#include <libxml/xmlwriter.h>

#include <stdbool.h>

typedef struct {
    xmlTextWriterPtr writer;
    bool failed;
} Xml;

/* Takes what an xmlTextWriter call returned. */
void xml_note(Xml *xml, int result);
void xml_open(Xml *xml, const char *element);
void xml_close(Xml *xml);
/* These escape the text, and put "?" for what XML cannot hold. */
void xml_attribute(Xml *xml, const char *name, const char *value);
void xml_text(Xml *xml, const char *text);
