/* Shows the tests what a LLaMA folder gives: `text_probe FOLDER TEXT` prints the text's tokens, and
 * `text_probe FOLDER TEXT FILE` also writes each one's logits there, as floats. */
#include "base/error.h"
#include "model/text_tape.h"
#include "text/folder.h"

#include <stdio.h>

static langmol_status write_logits(Arena *arena, const Llama *llama, Tokens tokens, const char *path,
                                   langmol_error *error) {
    if (tokens.count > llama->shape->context)
        return FAIL(error, LANGMOL_BAD_ARGUMENT, "the text is longer than the context");
    Tape tape = {.arena = arena, .kernels = kernels_cpu()};
    const Cache cache = llama_cache(&tape, llama, slots_for(tokens.count));
    const Tensor logits =
        tape_project(&tape, llama_read(&tape, llama, tokens.ids, tokens.count, &cache), &llama->head);
    return file_replace(path, &(Bytes){logits.data, sizeof(float) * tensor_size(logits)}, 1, error);
}

static langmol_status probe(Arena *arena, void *context, langmol_error *error) {
    char **arguments = context;
    Description description;
    TRY(description_read(arena, &description, arguments[1], error));
    const Tokens tokens = bpe_encode(arena, description.bpe, arguments[2], true);
    for (int t = 0; t < tokens.count; t++)
        printf("%d\n", tokens.ids[t]);
    if (!arguments[3])
        return LANGMOL_OK;
    Shards shards;
    langmol_status status = shards_open(arena, &shards, &description.shape, arguments[1], error);
    if (status == LANGMOL_OK)
        status =
            write_logits(arena, shards_bind(arena, &shards, &description.shape), tokens, arguments[3], error);
    shards_close(&shards);
    return status;
}

int main(int count, char **arguments) {
    langmol_error error = {.message = "usage: text_probe FOLDER TEXT [FILE]"};
    if (count >= 3 && arena_run_once(probe, arguments, &error) == LANGMOL_OK)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
