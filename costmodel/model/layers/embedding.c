/* The tables of tokens and of learned positions. tp cuts the first by rows. */
#include "costmodel/model/layers/kinds.h"

static void emit_embedding(const BlockSpec *block, const Emitter *e, Operators *list)
{
    (void)block;
    double hidden = e->model->hidden;
    emit(list, (Operator){OPERATOR_LOOKUP, .tokens = e->tokens, .outputs = hidden,
                          .weights = (device_vocab(e) + e->model->positions) * hidden});
    emit_tp_boundary(e, list, OPERATOR_TP_EXIT);
}

const LayerKind EMBEDDING_KIND = {.emit = emit_embedding};
