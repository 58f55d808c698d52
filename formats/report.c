#include "report.h"

#include <libxml/xmlwriter.h>

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 50 }; /* conformers per molecule */

struct Report {
    xmlTextWriterPtr writer;
    char *script;
    bool failed;
};

static void note(Report *report, int result) {
    report->failed |= result < 0;
}

static void open_element(Report *report, const char *name) {
    note(report, xmlTextWriterStartElement(report->writer, BAD_CAST name));
}

static void close_element(Report *report) {
    note(report, xmlTextWriterFullEndElement(report->writer));
}

static void put_attribute(Report *report, const char *name, const char *value) {
    note(report, xmlTextWriterWriteAttribute(report->writer, BAD_CAST name, BAD_CAST value));
}

/* libxml2 escapes the text, so a title cannot become markup. */
static void put_text(Report *report, const char *element, const char *text) {
    open_element(report, element);
    note(report, xmlTextWriterWriteString(report->writer, BAD_CAST text));
    close_element(report);
}

static void put_asset(Report *report, const char *element, const char *text) {
    open_element(report, element);
    note(report, xmlTextWriterWriteRaw(report->writer, BAD_CAST text));
    close_element(report);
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
    *report = (Report){writer, script, false};
    note(report,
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
    open_element(report, "table");
    put_text(report, "caption", "Molecules that got no conformers");
    for (int row = 0; getline(&line, &room, table) > 0; row++) {
        line[strcspn(line, "\r\n")] = '\0';
        open_element(report, "tr");
        for (char *rest = line; rest;)
            put_text(report, row ? "td" : "th", strsep(&rest, "\t"));
        close_element(report);
    }
    close_element(report);
    free(line);
}

/* The script reads the numbers back: elements, pairs of bonded atoms, and positions in hundredths. */
static void put_geometry(Report *report, const FileEnsemble *ensemble, int shown) {
    const langmol_molecule *molecule = ensemble->molecule;
    xmlTextWriterPtr writer = report->writer;
    open_element(report, "canvas");
    note(report, xmlTextWriterStartAttribute(writer, BAD_CAST "data-elements"));
    for (int i = 0; i < molecule->atom_count; i++)
        note(report, xmlTextWriterWriteFormatString(writer, "%d ", molecule->atoms[i].element));
    note(report, xmlTextWriterStartAttribute(writer, BAD_CAST "data-bonds"));
    for (int b = 0; b < molecule->bond_count; b++)
        note(report, xmlTextWriterWriteFormatString(writer, "%d %d ", molecule->bonds[b].first,
                                                    molecule->bonds[b].second));
    note(report, xmlTextWriterStartAttribute(writer, BAD_CAST "data-positions"));
    for (int i = 0; i < shown * molecule->atom_count; i++) {
        const float *at = ensemble->coordinates + 3 * i;
        if (molecule->atoms[i % molecule->atom_count].element != 1)
            note(report, xmlTextWriterWriteFormatString(writer, "%ld %ld %ld ", lrintf(100 * at[0]),
                                                        lrintf(100 * at[1]), lrintf(100 * at[2])));
    }
    close_element(report);
}

void report_add_ensemble(Report *report, const FileEnsemble *ensemble) {
    const int shown = ensemble->conformers < MOST_SHOWN ? ensemble->conformers : MOST_SHOWN;
    char caption[160];
    snprintf(caption, sizeof caption, "%d conformer%s%s%s%.60s", ensemble->conformers,
             ensemble->conformers == 1 ? "" : "s",
             shown < ensemble->conformers ? ", of which the best are shown" : "",
             *ensemble->method ? " · " : "", ensemble->method);
    open_element(report, "section");
    put_text(report, "h2", *ensemble->title ? ensemble->title : "(no title)");
    put_text(report, "p", caption);
    /* As an image, the drawing can run no script. */
    open_element(report, "img");
    put_attribute(report, "alt", "Structure");
    note(report, xmlTextWriterStartAttribute(report->writer, BAD_CAST "src"));
    note(report, xmlTextWriterWriteString(report->writer, BAD_CAST "data:image/svg+xml;base64,"));
    note(report,
         xmlTextWriterWriteBase64(report->writer, ensemble->drawing, 0, (int)strlen(ensemble->drawing)));
    note(report, xmlTextWriterEndElement(report->writer));
    put_geometry(report, ensemble, shown);
    open_element(report, "ol");
    for (int c = 0; c < shown; c++)
        put_text(report, "li", *ensemble->scores[c] ? ensemble->scores[c] : "no score");
    close_element(report);
    close_element(report);
}

bool report_end(Report *report, const char *summary) {
    put_text(report, "footer", summary);
    put_asset(report, "script", report->script);
    note(report, xmlTextWriterFlush(report->writer));
    const bool written = !report->failed;
    xmlFreeTextWriter(report->writer);
    free(report->script);
    free(report);
    return written;
}
