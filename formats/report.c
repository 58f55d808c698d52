#include "report.h"

#include "xml.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 50 }; /* conformers per molecule */

struct Report {
    Xml xml;
    char *script;
};

/* libxml2 escapes the text, so a title cannot become markup. */
static void put_text(Report *report, const char *element, const char *text) {
    xml_open(&report->xml, element);
    xml_text(&report->xml, text);
    xml_close(&report->xml);
}

static void put_asset(Report *report, const char *element, const char *text) {
    xml_open(&report->xml, element);
    xml_note(&report->xml, xmlTextWriterWriteRaw(report->xml.writer, BAD_CAST text));
    xml_close(&report->xml);
}

static char *read_asset(const char *folder, const char *name) {
    char path[PATH_MAX], *text = NULL;
    size_t room = 0;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    const bool read = getdelim(&text, &room, '\0', file) > 0;
    fclose(file);
    if (read)
        return text;
    free(text);
    return NULL;
}

Report *report_begin(FILE *page, const char *title, const char *assets) {
    Report *report = calloc(1, sizeof *report);
    char *style = read_asset(assets, "report.css"), *script = read_asset(assets, "report.js");
    xmlTextWriterPtr writer =
        report && style && script ? xmlNewTextWriter(xmlOutputBufferCreateFile(page, NULL)) : NULL;
    if (!writer) {
        free(report);
        free(style);
        free(script);
        return NULL;
    }
    *report = (Report){{writer, false}, script};
    xml_note(&report->xml,
             xmlTextWriterWriteRaw(writer, BAD_CAST "<!doctype html>\n<meta charset=\"utf-8\">\n<meta "
                                                    "name=\"viewport\" content=\"width=device-width\">\n"));
    put_text(report, "title", title);
    put_asset(report, "style", style);
    free(style);
    put_text(report, "h1", title);
    return report;
}

void report_add_failures(Report *report, FILE *table) {
    char *line = NULL;
    size_t room = 0;
    xml_open(&report->xml, "table");
    put_text(report, "caption", "Molecules that got no conformers");
    for (int row = 0; getline(&line, &room, table) > 0; row++) {
        line[strcspn(line, "\r\n")] = '\0';
        xml_open(&report->xml, "tr");
        for (char *rest = line; rest;)
            put_text(report, row ? "td" : "th", strsep(&rest, "\t"));
        xml_close(&report->xml);
    }
    xml_close(&report->xml);
    free(line);
}

/* The script reads the numbers back: elements, pairs of bonded atoms, and positions in hundredths. */
static void put_geometry(Report *report, const FileEnsemble *ensemble, int shown) {
    const langmol_molecule *molecule = ensemble->molecule;
    xmlTextWriterPtr writer = report->xml.writer;
    xml_open(&report->xml, "canvas");
    xml_note(&report->xml, xmlTextWriterStartAttribute(writer, BAD_CAST "data-elements"));
    for (int i = 0; i < molecule->atom_count; i++)
        xml_note(&report->xml, xmlTextWriterWriteFormatString(writer, "%d ", molecule->atoms[i].element));
    xml_note(&report->xml, xmlTextWriterStartAttribute(writer, BAD_CAST "data-bonds"));
    for (int b = 0; b < molecule->bond_count; b++)
        xml_note(&report->xml, xmlTextWriterWriteFormatString(writer, "%d %d ", molecule->bonds[b].first,
                                                              molecule->bonds[b].second));
    xml_note(&report->xml, xmlTextWriterStartAttribute(writer, BAD_CAST "data-positions"));
    for (int i = 0; i < shown * molecule->atom_count; i++) {
        const float *at = ensemble->coordinates + 3 * i;
        if (molecule->atoms[i % molecule->atom_count].element != 1)
            xml_note(&report->xml, xmlTextWriterWriteFormatString(writer, "%ld %ld %ld ", lrintf(100 * at[0]),
                                                                  lrintf(100 * at[1]), lrintf(100 * at[2])));
    }
    xml_close(&report->xml);
}

void report_add_ensemble(Report *report, const FileEnsemble *ensemble) {
    const int shown = ensemble->conformers < MOST_SHOWN ? ensemble->conformers : MOST_SHOWN;
    char caption[160];
    snprintf(caption, sizeof caption, "%d conformer%s%s%s%.60s", ensemble->conformers,
             ensemble->conformers == 1 ? "" : "s",
             shown < ensemble->conformers ? ", of which the best are shown" : "",
             *ensemble->method ? " · " : "", ensemble->method);
    xml_open(&report->xml, "section");
    put_text(report, "h2", *ensemble->title ? ensemble->title : "(no title)");
    put_text(report, "p", caption);
    /* As an image, the drawing can run no script. */
    xml_open(&report->xml, "img");
    xml_attribute(&report->xml, "alt", "Structure");
    xml_note(&report->xml, xmlTextWriterStartAttribute(report->xml.writer, BAD_CAST "src"));
    xml_note(&report->xml,
             xmlTextWriterWriteString(report->xml.writer, BAD_CAST "data:image/svg+xml;base64,"));
    xml_note(&report->xml, xmlTextWriterWriteBase64(report->xml.writer, ensemble->drawing, 0,
                                                    (int)strlen(ensemble->drawing)));
    xml_note(&report->xml, xmlTextWriterEndElement(report->xml.writer));
    put_geometry(report, ensemble, shown);
    xml_open(&report->xml, "ol");
    for (int c = 0; c < shown; c++)
        put_text(report, "li", *ensemble->scores[c] ? ensemble->scores[c] : "no score");
    xml_close(&report->xml);
    xml_close(&report->xml);
}

bool report_end(Report *report, const char *summary) {
    put_text(report, "footer", summary);
    put_asset(report, "script", report->script);
    xml_note(&report->xml, xmlTextWriterFlush(report->xml.writer));
    const bool written = !report->xml.failed;
    xmlFreeTextWriter(report->xml.writer);
    free(report->script);
    free(report);
    return written;
}
