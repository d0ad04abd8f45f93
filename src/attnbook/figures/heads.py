"""Every head of every layer of a Transformer, for one sentence."""

from attnbook.errors import require
from attnbook.figures.sliders import Frame, SliderFigure
from attnbook.models import Transformer
from attnbook.translator import AttentionMap, Translator


def layer_maps(translator: Translator, sentence: str) -> dict[str, AttentionMap]:
    """Each attention layer's [heads, queries, keys] weights, as the model translates `sentence`.

    The rows of a decoder layer are labelled with the tokens that those steps read.
    """
    is_transformer = isinstance(translator.model, Transformer)
    require(is_transformer, "only the library's Transformer has these layers")
    maps = translator.attention_maps(sentence)
    read = maps["decoder 1, self"].target_tokens
    return {
        name: found._replace(target_tokens=read) if name.endswith("cross") else found
        for name, found in maps.items()
    }


def head_explorer(translator: Translator, sentence: str) -> SliderFigure:
    maps = layer_maps(translator, sentence)
    first = next(iter(maps))

    def draw(layer: str, head: int) -> Frame:
        weights, keys, queries = maps[layer]
        peak = weights[head - 1].amax(dim=-1).mean()
        note = f"Rows are queries and columns are keys. A row's largest weight averages {peak:.2f}."
        return Frame(weights[head - 1], queries, keys, note)

    heads = range(1, len(maps[first].weights) + 1)
    return SliderFigure(draw, {"Layer": list(maps), "Head": heads}, (first, 1), kind="map")
