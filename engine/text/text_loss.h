/* The next-token loss on a packed sequence of samples. */
#pragma once

#include "text/folder.h"
#include "train/losses.h"

typedef struct {
    const Description *description;
    int sequence_length; /* samples are packed until the next would pass it */
    bool orient;         /* turn each conformer into the frame of its first atoms */
} Packing;

/* Reports nats per token. A sample does not see those before it. */
Loss text_loss(Tape *tape, const Llama *llama, const Packing *packing, Batch batch);
