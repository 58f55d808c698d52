#include "text/bpe.h"

#include "base/error.h"
#include "base/numbers.h"
#include "text/esmi.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

enum { MOST_SPLITS = 8, MOST_STARTERS = 4, BYTES = 256, ABSENT = -1 };

/* What the ByteLevel step splits by, unless it is told not to. */
static const char BYTE_LEVEL_PATTERN[] =
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

typedef struct {
    const char *bytes;
    size_t length;
} Span;

/* A token under the hash of its bytes, or a merge under its pair of ids. A key of 0 marks a free place. */
typedef struct {
    uint64_t key;
    int id, rank;
} Entry;

typedef struct {
    Entry *entries;
    size_t size;
} Table;

struct Bpe {
    int size, added_count, split_count, starter_count;
    Span *spellings;
    Table tokens, merges;
    bool takes_whole_words;
    int *added, starters[MOST_STARTERS];
    pcre2_code *splits[MOST_SPLITS];
};

static Table table_new(Arena *arena, size_t count) {
    return (Table){NEW(arena, Entry, 2 * count + 1), 2 * count + 1};
}

static Entry *table_place(Table table, uint64_t key) {
    size_t at = key % table.size;
    while (table.entries[at].key && table.entries[at].key != key)
        at = (at + 1) % table.size;
    return &table.entries[at];
}

static uint64_t span_key(Span span) {
    uint64_t key = span.length;
    for (size_t i = 0; i < span.length; i++)
        key = hash_pair(key, (unsigned char)span.bytes[i]);
    return key | 1;
}

static uint64_t pair_key(int left, int right) {
    return hash_pair(0, (uint64_t)left << 32 | (uint64_t)right) | 1;
}

static int id_of(const Bpe *bpe, Span span) {
    const Entry *entry = table_place(bpe->tokens, span_key(span));
    return entry->key ? entry->id : ABSENT;
}

/* In tokenizer.json each byte is a character: itself if that is visible, and else one from U+0100 on. */
static int byte_character(int byte) {
    return byte <= ' ' ? 256 + byte : byte >= 127 && byte <= 160 ? 162 + byte : byte == 173 ? 323 : byte;
}

static int character_byte(int character) {
    return character < 256    ? character
           : character <= 288 ? character - 256
           : character < 323  ? character - 162
                              : 173;
}

/* `out` has room for `length` bytes. */
static Span unmap(char *out, const char *text, size_t length) {
    const unsigned char *at = (const unsigned char *)text, *end = at + length;
    Span span = {out, 0};
    for (; at < end; at += *at < 0x80 ? 1 : 2)
        out[span.length++] = (char)character_byte(*at < 0x80 ? *at : (at[0] & 0x1f) << 6 | (at[1] & 0x3f));
    return span;
}

/* ---- Reading tokenizer.json ---- */

static bool has_text(json_t *object, const char *key, const char *text) {
    const char *value = json_string_value(json_object_get(object, key));
    return value && strcmp(value, text) == 0;
}

static int id_in(const Bpe *bpe, json_t *value) {
    const json_int_t id = json_is_integer(value) ? json_integer_value(value) : ABSENT;
    return id >= 0 && id < bpe->size ? (int)id : ABSENT;
}

/* Each reader returns NULL, or what it cannot use. */
static const char *read_tokens(Arena *arena, Bpe *bpe, json_t *vocabulary, json_t *added) {
    static const char BAD_ID[] = "a token whose id is not below the model's vocab_size";
    const char *key = NULL;
    json_t *value = NULL;
    bpe->tokens = table_new(arena, json_object_size(vocabulary));
    json_object_foreach(vocabulary, key, value) {
        const int id = id_in(bpe, value);
        if (id == ABSENT)
            return BAD_ID;
        const Span span = bpe->spellings[id] = unmap(NEW_UNSET(arena, char, strlen(key)), key, strlen(key));
        *table_place(bpe->tokens, span_key(span)) = (Entry){span_key(span), id, 0};
    }
    for (int c = '!'; c <= '~'; c++)
        if (id_of(bpe, (Span){&(char){(char)c}, 1}) == ABSENT)
            return "a vocabulary that lacks some ASCII characters";
    bpe->added = NEW_UNSET(arena, int, json_array_size(added));
    for (; (value = json_array_get(added, bpe->added_count)); bpe->added_count++) {
        const int id = bpe->added[bpe->added_count] = id_in(bpe, json_object_get(value, "id"));
        const char *text = json_string_value(json_object_get(value, "content"));
        if (id == ABSENT || !text || !*text)
            return BAD_ID;
        bpe->spellings[id] = (Span){COPY(arena, char, text, strlen(text)), strlen(text)};
    }
    return NULL;
}

/* A merge is two strings, or one with a space. */
static const char *read_merges(Arena *arena, Bpe *bpe, json_t *merges) {
    bpe->merges = table_new(arena, json_array_size(merges));
    for (size_t rank = 0; rank < json_array_size(merges); rank++) {
        json_t *merge = json_array_get(merges, rank);
        const bool joined = json_is_string(merge);
        const char *left = json_string_value(joined ? merge : json_array_get(merge, 0));
        const char *right = joined ? strchr(left, ' ') : json_string_value(json_array_get(merge, 1));
        if (!left || !right)
            return "a merge that is not a pair";
        const ArenaMark mark = arena_mark(arena);
        char *bytes = NEW_UNSET(arena, char, strlen(left) + strlen(right));
        const Span first = unmap(bytes, left, strcspn(left, " "));
        const Span second = unmap(bytes + first.length, right + joined, strlen(right + joined));
        const int ids[3] = {id_of(bpe, first), id_of(bpe, second),
                            id_of(bpe, (Span){bytes, first.length + second.length})};
        arena_release(arena, mark);
        if (ids[0] == ABSENT || ids[1] == ABSENT || ids[2] == ABSENT)
            return "a merge of tokens that are not in its vocabulary";
        const uint64_t key = pair_key(ids[0], ids[1]);
        *table_place(bpe->merges, key) = (Entry){key, ids[2], (int)rank};
    }
    return NULL;
}

static void *allocate_in(size_t size, void *arena) {
    return arena_allocate(arena, size);
}

static void leave_in(void *memory, void *arena) {
    (void)memory;
    (void)arena;
}

/* Step `index` of a Sequence, or of a lone step. */
static json_t *step_of(json_t *steps, const char *key, size_t index) {
    return has_text(steps, "type", "Sequence") ? json_array_get(json_object_get(steps, key), index)
           : index == 0                        ? steps
                                               : NULL;
}

static const char *read_splits(Arena *arena, Bpe *bpe, json_t *steps) {
    pcre2_compile_context *context =
        pcre2_compile_context_create(pcre2_general_context_create(allocate_in, leave_in, arena));
    bool byte_level = false;
    json_t *step = NULL;
    for (size_t s = 0; (step = step_of(steps, "pretokenizers", s)); s++) {
        const char *pattern = NULL;
        if (byte_level || s == MOST_SPLITS || json_is_true(json_object_get(step, "add_prefix_space")))
            return "a pre_tokenizer that adds a space or goes on after ByteLevel";
        byte_level = has_text(step, "type", "ByteLevel");
        if (byte_level && json_is_false(json_object_get(step, "use_regex")))
            continue;
        if (byte_level)
            pattern = BYTE_LEVEL_PATTERN;
        else if (has_text(step, "type", "Digits"))
            pattern = json_is_true(json_object_get(step, "individual_digits")) ? "\\p{N}" : "\\p{N}+";
        else if (has_text(step, "behavior", "Isolated") && !json_is_true(json_object_get(step, "invert")))
            pattern = json_string_value(json_object_get(json_object_get(step, "pattern"), "Regex"));
        int problem = 0;
        size_t place = 0;
        if (!pattern || !(bpe->splits[bpe->split_count++] =
                              pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_UCP,
                                            &problem, &place, context)))
            return "a pre_tokenizer other than ByteLevel, Digits or an isolating Split by a Regex";
    }
    return byte_level ? NULL : "no ByteLevel pre_tokenizer";
}

/* The tokens that a template puts before the text. */
static const char *read_starters(Bpe *bpe, json_t *steps) {
    json_t *step = NULL, *special = NULL;
    for (size_t s = 0; (step = step_of(steps, "processors", s)); s++) {
        json_t *pieces = json_object_get(step, "single");
        for (size_t p = 0; (special = json_object_get(json_array_get(pieces, p), "SpecialToken")); p++) {
            const char *name = json_string_value(json_object_get(special, "id"));
            if (!name || bpe_added(bpe, name) == ABSENT || bpe->starter_count == MOST_STARTERS)
                return "a post_processor that starts with a token which was not added";
            bpe->starters[bpe->starter_count++] = bpe_added(bpe, name);
        }
    }
    return NULL;
}

langmol_status bpe_from_json(Arena *arena, const Bpe **made, json_t *json, int size, const char *path,
                             langmol_error *error) {
    json_t *model = json_object_get(json, "model"), *normalizer = json_object_get(json, "normalizer");
    Bpe *bpe = NEW(arena, Bpe, 1);
    *bpe = (Bpe){.size = size,
                 .spellings = NEW(arena, Span, size),
                 .takes_whole_words = json_is_true(json_object_get(model, "ignore_merges"))};
    *made = bpe;
    /* NFC leaves ASCII as it is. */
    const char *problem = !has_text(model, "type", "BPE") ? "a model other than BPE"
                          : json_is_object(normalizer) && !has_text(normalizer, "type", "NFC")
                              ? "a normalizer"
                              : read_splits(arena, bpe, json_object_get(json, "pre_tokenizer"));
    if (!problem)
        problem =
            read_tokens(arena, bpe, json_object_get(model, "vocab"), json_object_get(json, "added_tokens"));
    if (!problem)
        problem = read_merges(arena, bpe, json_object_get(model, "merges"));
    if (!problem)
        problem = read_starters(bpe, json_object_get(json, "post_processor"));
    return problem ? FAIL(error, LANGMOL_BAD_FILE, "%s cannot be used: it has %s", path, problem)
                   : LANGMOL_OK;
}

json_t *bpe_for_training(int *size) {
    static const char *const tags[] = {SMILES_OPEN, SMILES_CLOSE, CONFORMER_OPEN, CONFORMER_CLOSE};
    json_t *vocabulary = json_object(), *added = json_array();
    for (*size = 0; *size < BYTES; ++*size) {
        const int c = byte_character(*size);
        const char one[] = {(char)c, 0}, two[] = {(char)(0xc0 | c >> 6), (char)(0x80 | (c & 0x3f)), 0};
        json_object_set_new(vocabulary, c < 0x80 ? one : two, json_integer(*size));
    }
    json_object_set_new(vocabulary, "<-", json_integer((*size)++));
    json_object_set_new(vocabulary, ",-", json_integer((*size)++));
    for (int t = 0; t < COUNT_OF(tags); t++)
        json_array_append_new(added, json_pack("{si ss sb sb sb sb sb}", "id", (*size)++, "content", tags[t],
                                               "single_word", 0, "lstrip", 0, "rstrip", 0, "normalized", 0,
                                               "special", 1));
    json_t *bytes = json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", 0, "trim_offsets", 0,
                              "use_regex", 0);
    return json_pack("{ss so sO so s{ss so s[ss]}}", "version", "1.0", "added_tokens", added, "pre_tokenizer",
                     bytes, "decoder", bytes, "model", "type", "BPE", "vocab", vocabulary, "merges", "< -",
                     ", -");
}

/* ---- Encoding ---- */

static void encode_word(Tokens *tokens, const Bpe *bpe, Span word) {
    int *ids = tokens->ids + tokens->count, count = 0;
    if (bpe->takes_whole_words && (ids[0] = id_of(bpe, word)) != ABSENT) {
        tokens->count++;
        return;
    }
    for (size_t i = 0; i < word.length; i++)
        count += (ids[count] = id_of(bpe, (Span){word.bytes + i, 1})) != ABSENT;
    for (;;) {
        const Entry *best = NULL;
        int at = 0;
        for (int i = 0; i + 1 < count; i++) {
            const Entry *merge = table_place(bpe->merges, pair_key(ids[i], ids[i + 1]));
            if (merge->key && (!best || merge->rank < best->rank)) {
                best = merge;
                at = i;
            }
        }
        if (!best)
            break;
        ids[at] = best->id;
        memmove(ids + at + 1, ids + at + 2, sizeof *ids * (size_t)(--count - at - 1));
    }
    tokens->count += count;
}

/* Each pattern cuts the words of the one before at both ends of every match. */
static void encode_plain(Arena *arena, Tokens *tokens, const Bpe *bpe, Span text) {
    const ArenaMark mark = arena_mark(arena);
    pcre2_match_data *match =
        pcre2_match_data_create(1, pcre2_general_context_create(allocate_in, leave_in, arena));
    const size_t *found = pcre2_get_ovector_pointer(match);
    bool *cut = NEW(arena, bool, text.length + 1);
    cut[text.length] = true;
    for (int s = 0; s <= bpe->split_count; s++) {
        for (size_t begin = 0, end = 1; begin < text.length; begin = end++) {
            while (!cut[end])
                end++;
            const Span word = {text.bytes + begin, end - begin};
            if (s == bpe->split_count)
                encode_word(tokens, bpe, word);
            for (size_t from = 0;
                 s < bpe->split_count &&
                 pcre2_match(bpe->splits[s], (PCRE2_SPTR)word.bytes, word.length, from,
                             PCRE2_NOTEMPTY | (from ? PCRE2_NO_UTF_CHECK : 0), match, NULL) >= 0;
                 from = found[1])
                cut[begin + found[0]] = cut[begin + found[1]] = true;
        }
    }
    arena_release(arena, mark);
}

/* The longest added token that `text` starts with. */
static int added_at(const Bpe *bpe, const char *text) {
    int best = ABSENT;
    for (int a = 0; a < bpe->added_count; a++) {
        const Span span = bpe->spellings[bpe->added[a]];
        if (*text == *span.bytes && strncmp(text, span.bytes, span.length) == 0 &&
            (best == ABSENT || span.length > bpe->spellings[best].length))
            best = bpe->added[a];
    }
    return best;
}

int bpe_added(const Bpe *bpe, const char *text) {
    const int id = added_at(bpe, text);
    return id != ABSENT && bpe->spellings[id].length == strlen(text) ? id : ABSENT;
}

Tokens bpe_encode(Arena *arena, const Bpe *bpe, const char *text, bool starts) {
    Tokens tokens = {starts ? bpe->starter_count : 0, NEW_UNSET(arena, int, strlen(text) + MOST_STARTERS)};
    memcpy(tokens.ids, bpe->starters, sizeof bpe->starters);
    while (*text) {
        size_t plain = 0;
        int added = ABSENT;
        while (text[plain] && (added = added_at(bpe, text + plain)) == ABSENT)
            plain++;
        encode_plain(arena, &tokens, bpe, (Span){text, plain});
        text += plain;
        if (added != ABSENT) {
            tokens.ids[tokens.count++] = added;
            text += bpe->spellings[added].length;
        }
    }
    return tokens;
}

char *bpe_decode(Arena *arena, const Bpe *bpe, Tokens tokens) {
    size_t length = 0;
    for (int t = 0; t < tokens.count; t++)
        length += bpe->spellings[tokens.ids[t]].length;
    char *text = NEW(arena, char, length + 1), *out = text;
    for (int t = 0; t < tokens.count; t++) {
        const Span span = bpe->spellings[tokens.ids[t]];
        for (size_t i = 0; i < span.length; i++)
            *out++ = (char)(span.bytes[i] >= ' ' && span.bytes[i] <= '~' ? span.bytes[i] : '?');
    }
    return text;
}
