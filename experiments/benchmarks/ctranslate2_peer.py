"""A library Transformer's own weights in CTranslate2: a peer for speed, and an oracle."""

from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import torch
from ctranslate2.specs import TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec
from torch import nn

from attnbook import Translator
from attnbook.models import Transformer


def copy_layer(spec: Any, *layers: Any) -> None:
    """Several layers are stacked, as CTranslate2 keeps its queries, keys and values."""
    spec.weight = torch.cat([layer.weight for layer in layers]).detach().numpy()
    if getattr(layers[0], "bias", None) is not None:
        spec.bias = torch.cat([layer.bias for layer in layers]).detach().numpy()


def copy_norm(spec: Any, norm: Any) -> None:
    spec.gamma, spec.beta = norm.weight.detach().numpy(), norm.bias.detach().numpy()


def copy_block(spec: Any, block: Any) -> None:
    own = block.self_attention
    copy_norm(spec.self_attention.layer_norm, block.self_residual.norm)
    copy_layer(spec.self_attention.linear[0], own.query, own.key, own.value)
    copy_layer(spec.self_attention.linear[1], own.output)
    if cross := getattr(block, "cross_attention", None):
        copy_norm(spec.attention.layer_norm, block.cross_residual.norm)
        copy_layer(spec.attention.linear[0], cross.query)
        copy_layer(spec.attention.linear[1], cross.key, cross.value)
        copy_layer(spec.attention.linear[2], cross.output)
    copy_norm(spec.ffn.layer_norm, block.feed_residual.norm)
    copy_layer(spec.ffn.linear_0, block.feed_forward.hidden)
    copy_layer(spec.ffn.linear_1, block.feed_forward.output)


def convert(translator: Translator, folder: Path) -> None:
    model, vocabulary = translator.model, translator.vocabulary
    assert isinstance(model, Transformer)
    config, table = model.config, model.embedding.table
    assert (config.norm, config.positions, config.tie_embeddings) == ("pre", "rope", True)
    encoder = TransformerEncoderSpec(config.num_encoder_layers, config.num_heads, rotary_dim=0)
    decoder = TransformerDecoderSpec(config.num_decoder_layers, config.num_heads, rotary_dim=0)
    for layer in (encoder.embeddings[0], decoder.embeddings, decoder.projection):
        copy_layer(layer, table)
    # Its encoder would add sinusoids, even with rotary positions.
    encoder.position_encodings.encodings = np.zeros((1024, config.d_model), np.float32)
    stacks: list[tuple[Any, nn.ModuleList, nn.Module]] = [
        (encoder, model.encoder, model.encoder_norm),
        (decoder, model.decoder, model.decoder_norm),
    ]
    for stack, blocks, norm in stacks:
        copy_norm(stack.layer_norm, norm)
        for layer, block in zip(stack.layer, blocks, strict=True):
            copy_block(layer, block)
    spec = TransformerSpec(encoder, decoder)
    spec.config.layer_norm_epsilon = 1e-5
    spec.register_source_vocabulary(vocabulary.pieces(range(len(vocabulary))))
    spec.register_target_vocabulary(vocabulary.pieces(range(len(vocabulary))))
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


class Peer:
    """Text in and text out, like a `Translator`."""

    def __init__(self, translator: Translator, folder: Path, precision: str = "float32") -> None:
        convert(translator, folder)
        self.vocabulary = translator.vocabulary
        self.engine = ctranslate2.Translator(
            str(folder), compute_type=precision, intra_threads=torch.get_num_threads()
        )

    def translate(self, sentences: list[str], beam_size: int, batch_size: int = 64) -> list[str]:
        sources = [self.vocabulary.pieces(self.vocabulary.encode(text)) for text in sentences]
        results = self.engine.translate_batch(
            sources, beam_size=beam_size, max_batch_size=batch_size
        )
        return ["".join(result.hypotheses[0]).replace("▁", " ").strip() for result in results]
