"""Questions on chapters 5 to 9."""

import math
from random import Random

import torch
import torch.nn.functional as F
from torch import Tensor

from attnbook.attention import MultiHeadAttention, causal_mask, dot_product_attention, padding_mask
from attnbook.decoding.extensions import best_extensions
from attnbook.metrics import corpus_bleu
from attnbook.models import Transformer, TransformerConfig
from attnbook.models.sizes import count_weights
from attnbook.positions import (
    AlibiPositions,
    RotaryPositions,
    ShawPositions,
    rotate_pairs,
    sinusoids,
    t5_buckets,
)
from attnbook.positions.absolute import position_angles
from attnbook.training.loss import fused_loss_gradient, smoothed_cross_entropy
from attnbook.training.recipe import Recipe, paper_peak_rate
from exams.question import Part, Question, Template, floats, tenths, vector, vectors

SENTENCES = (
    "the small dog runs after the red ball in the park",
    "a tall woman reads a long letter on a green bench",
    "the old cook puts the hot bread on the wooden table",
)


def attend_causally(queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """One head, and one number for each value."""
    mask = causal_mask(len(queries), len(keys))
    inputs = queries[None, None], keys[None, None], values[None, None, :, None]
    contexts, weights = dot_product_attention(*inputs, mask)
    return contexts.flatten(), weights[0, 0]


def projections(draw: Random) -> Question:
    x, W_Q, W_K = (vectors(draw, 2, 2) for _ in range(3))
    scores = F.linear(floats(x), floats(W_Q)) @ F.linear(floats(x), floats(W_K)).T / math.sqrt(2)
    return Question(
        "Queries and keys",
        "Two tokens have the vectors {x}. The rows of W_Q are {W_Q}, and those of W_K are {W_K}. "
        "What scaled score",
        Part("does the first give the second?", scores[0, 1], "(W_Q x_1) · (W_K x_2) / √2."),
        Part("does the second give the first?", scores[1, 0], "(W_Q x_2) · (W_K x_1) / √2."),
        x=x,
        W_Q=W_Q,
        W_K=W_K,
    )


def causal_lookup(draw: Random) -> Question:
    query, keys, values = tenths(draw, 4), vectors(draw, 3, 4), vector(draw, 3, -9, 9)
    contexts, weights = attend_causally(floats([query] * 3), floats(keys), floats(values))
    return Question(
        "Causal self-attention",
        "In a decoder's self-attention, three tokens have the keys {keys}. Their values are "
        "{values}, one number each. The second token's query is {query}.",
        Part(
            "What weight does it give to the first token?",
            weights[1, 0],
            "Divide the dot products by √4. The softmax is over the first two tokens only.",
        ),
        Part("What is its context?", contexts[1], "The weighted sum of the first two values."),
        keys=keys,
        values=values,
        query=query,
    )


def heads(draw: Random) -> Question:
    H, n = draw.choice([2, 4, 6, 8]), draw.randint(10, 30)
    d = H * draw.choice([12, 16, 24, 32])
    layer = MultiHeadAttention(d, H)
    keys = layer.keys_values(torch.zeros(1, n, d)).keys
    return Question(
        "Several heads",
        "A self-attention layer has width d = {d}, H = {H} heads and no biases. It reads n = {n} "
        "tokens.",
        Part("How wide is one head's key?", keys.shape[-1], "d / H."),
        Part("How many parameters has the layer?", count_weights(layer), "4d², whatever H is."),
        Part("How many scores does it compute?", (keys @ keys.mT).numel(), "H n²."),
        d=d,
        H=H,
        n=n,
    )


def two_masks(draw: Random) -> Question:
    n = draw.randint(4, 9)
    size = n + draw.randint(2, 5)
    real = padding_mask(torch.tensor([n]), size).expand(size, size)
    return Question(
        "Two masks",
        "A sentence of n = {n} tokens is padded to {size}. Its table of scores has a row for "
        "every position, padding included. How many entries may be attended to",
        Part("under the padding mask?", real.sum(), "n in every row: it hides columns."),
        Part(
            "under both the padding mask and the causal mask?",
            (real & causal_mask(size, size)).sum(),
            "n (n + 1) / 2 in the real rows, and n in each row of padding.",
        ),
        n=n,
        size=size,
    )


def one_sinusoid(draw: Random) -> Question:
    d, m, p = draw.choice([8, 12, 16]), draw.randint(1, 2), draw.randint(3, 20)
    frequency = position_angles(1, 1, d)[0, m]
    return Question(
        "A pair of sinusoids",
        "Sinusoidal encodings of width d = {d} have the frequencies ω_m = 10000^[−2m/d]. Take the "
        "pair m = {m}.",
        Part("After how many positions does it repeat?", 2 * math.pi / frequency, "2π / ω_m."),
        Part(
            "What is its first component at position p = {p}?",
            sinusoids(1, d, start=p)[0, 2 * m],
            "sin(p ω_m), in radians.",
        ),
        d=d,
        m=m,
        p=p,
    )


def similarity(draw: Random) -> Question:
    p = draw.randint(100, 900)
    q = p + draw.randint(2, 40)
    here, there = sinusoids(q + 1, 4)[[p, q]]
    return Question(
        "The similarity of two positions",
        "Sinusoidal encodings of width 4 have the frequencies 1 and 0.01. What is the dot product "
        "of the encoding of position {p}",
        Part("with itself?", here @ here, "Each pair gives sin² + cos² = 1."),
        Part("with that of position {q}?", here @ there, "Σ cos(k ω_m), for the offset k."),
        p=p,
        q=q,
    )


def shift(draw: Random) -> Question:
    pair = [draw.choice([-1, 1]) * x for x in draw.choice([(0.6, 0.8), (0.8, 0.6), (0.28, 0.96)])]
    (frequency,), k = tenths(draw, 1, 1, 5), draw.randint(2, 7)
    sine, cosine = rotate_pairs(floats([pair]), floats([[-k * frequency]]))[0]
    return Question(
        "A shift is a rotation",
        "At some position p, one pair of an encoding is (sin pω, cos pω) = {pair}, where "
        "ω = {frequency}. Go k = {k} positions further.",
        Part("What is the sine there?", sine, "sin pω cos kω + cos pω sin kω."),
        Part("What is the cosine?", cosine, "cos pω cos kω − sin pω sin kω."),
        pair=pair,
        frequency=frequency,
        k=k,
    )


def counting(draw: Random) -> Question:
    p, first, other = draw.randint(3, 9), draw.randint(6, 12), draw.randint(1, 3)
    blank = torch.zeros(p + 1, 1)
    contexts, weights = attend_causally(blank, blank, floats([first] + [other] * p))
    return Question(
        "Order with no encoding",
        "A causal layer has no position encodings, and all its scores are equal. Position 0 has "
        "the value {first}, and every later one the value {other}. Take the query at position "
        "p = {p}.",
        Part("What weight does it give to position 0?", weights[p, 0], "It sees p + 1 keys."),
        Part("What is its context?", contexts[p], "The mean of p + 1 values, so it depends on p."),
        first=first,
        other=other,
        p=p,
    )


def shaw(draw: Random) -> Question:
    D, n = draw.randint(2, 6), draw.randint(10, 16)
    positions = ShawPositions(head_size=2, max_distance=D)
    return Question(
        "Clipped offsets",
        "An encoder uses Shaw's scheme, with offsets clipped to ±D, where D = {D}. It reads "
        "n = {n} tokens.",
        Part("How many vectors has the keys' table?", len(positions.key_table.weight), "2D + 1."),
        Part(
            "How many pairs of a query and a key use the vector of offset +{D}?",
            (positions.rows(n, n) == 2 * D).sum(),
            "All with an offset of D or more: (n − D)(n − D + 1) / 2.",
        ),
        D=D,
        n=n,
    )


def buckets(draw: Random) -> Question:
    middle, far = draw.randint(20, 110), draw.randint(200, 900)
    first, second = t5_buckets(-torch.tensor([middle, far]), causal=True)
    return Question(
        "T5's buckets",
        "A decoder has buckets 0 to 31. Distances 0 to 15 have one each. The other sixteen divide "
        "the distances from 16 to 128 evenly on a logarithmic scale. Which bucket holds",
        Part("the distance {middle}?", first, "16 + ⌊16 log(δ / 16) / log 8⌋."),
        Part("the distance {far}?", second, "Every distance past 128 goes in the last one."),
        middle=middle,
        far=far,
    )


def alibi(draw: Random) -> Question:
    h, p = draw.randint(1, 3), draw.randint(2, 5)
    bias = AlibiPositions(8).score_bias(torch.zeros(1, 8, 1, 2), p + 1)[0, h - 1, 0]
    return Question(
        "ALiBi",
        "Head h of a causal model has the slope 2^[−h]. In head {h}, the query at position p = {p} "
        "has the same dot product with every key. Positions count from 0.",
        Part("What is added to the score of position 0?", bias[0], "Minus slope times distance."),
        Part("What is that position's weight?", bias.softmax(0)[0], "A softmax of p + 1 biases."),
        h=h,
        p=p,
    )


def rope(draw: Random) -> Question:
    (q, k), i = vectors(draw, 2, 2), draw.randint(20, 90)
    j, positions = i - draw.randint(1, 5), RotaryPositions()

    def product(query_at: int, key_at: int) -> Tensor:
        query, key = positions.rotate(floats([q]), query_at), positions.rotate(floats([k]), key_at)
        return query @ key.T

    return Question(
        "Rotary positions",
        "A head of width 2 turns anticlockwise by one radian for each position. Before turning, "
        "the query is {q} and the key is {k}. What is their dot product after it",
        Part(
            "with the query at position i = {i} and the key at j = {j}?",
            product(i, j),
            "Leave the query alone, and turn the key by j − i radians.",
        ),
        Part("with their positions exchanged?", product(j, i), "Turn the key the other way."),
        q=q,
        k=k,
        i=i,
        j=j,
    )


def parameters(draw: Random) -> Question:
    d = draw.choice([16, 24, 32, 40, 48])
    d_ff = d * draw.randint(2, 4)

    def size(encoders: int, decoders: int) -> int:
        config = TransformerConfig(
            vocab_size=10,
            d_model=d,
            d_ff=d_ff,
            num_encoder_layers=encoders,
            num_decoder_layers=decoders,
        )
        return count_weights(Transformer(config))

    return Question(
        "Counting parameters",
        "A Transformer has d = {d} and d_ff = {d_ff}. Attention has no biases, and the "
        "feed-forward network has two. Each sub-layer has a norm with a gain and a bias. How many "
        "parameters has",
        Part(
            "one encoder block?",
            size(2, 1) - size(1, 1),
            "4d² + 2d for attention, and 2 d d_ff + d_ff + 3d for the feed-forward network.",
        ),
        Part("one decoder block?", size(1, 2) - size(1, 1), "Cross-attention adds 4d² + 2d."),
        d=d,
        d_ff=d_ff,
    )


def norms(draw: Random) -> Question:
    x, update = [2 * n for n in vector(draw, 3, -5, 5)], vector(draw, 3, -1, 2)
    return Question(
        "Pre-norm and post-norm",
        "The residual stream is {x}. Norms have a gain of 1, a bias of 0, and no ε. What is the "
        "first component",
        Part(
            "of what a pre-norm sub-layer reads?",
            F.layer_norm(floats(x), [3], eps=0)[0],
            "Subtract the mean, and divide by the root of the mean square that is left.",
        ),
        Part(
            "of the stream after a post-norm sub-layer, whose own output is {update}?",
            F.layer_norm(floats(x) + floats(update), [3])[0],
            "Add first, and then normalise.",
        ),
        x=x,
        update=update,
    )


def smoothing(draw: Random) -> Question:
    logits, label, epsilon = vector(draw, 4), draw.randint(1, 4), draw.choice([0.1, 0.2, 0.4])
    inputs = floats([logits]), torch.tensor([label - 1]), epsilon
    return Question(
        "Label smoothing",
        "Tokens 1 to 4 have the logits {logits}, and token {label} is the true one. Smoothing "
        "spreads ε = {epsilon} evenly over all four.",
        Part(
            "What is the loss, in nats?",
            smoothed_cross_entropy(*inputs),
            "The target is 1 − ε + ε/4 on the true token, and ε/4 elsewhere. Take −Σ target ln p.",
        ),
        Part(
            "What is its gradient at the true token's logit?",
            fused_loss_gradient(*inputs)[0][0, label - 1],
            "The probability minus the target.",
        ),
        logits=logits,
        label=label,
        epsilon=epsilon,
    )


def schedule(draw: Random) -> Question:
    d, w = draw.choice([64, 128, 256]), draw.choice([400, 800, 1000, 2000])
    early, late = w * draw.randint(2, 8) // 10, w * draw.randint(2, 9)
    recipe = Recipe(steps=late, schedule="inverse-sqrt", warmup_steps=w)
    peak = 1000 * paper_peak_rate(d, w)
    return Question(
        "Warm-up",
        "The original Transformer's learning rate peaks at 1 / √(d w), after w steps of warm-up. "
        "Let d = {d} and w = {w}. What is 1,000 times the rate",
        Part("at step t = {early}?", peak * recipe.rate_factor(early, 0), "The peak times t / w."),
        Part("at step t = {late}?", peak * recipe.rate_factor(late, 0), "The peak times √(w / t)."),
        d=d,
        w=w,
        early=early,
        late=late,
    )


def beam(draw: Random) -> Question:
    first = draw.choice([(0.5, 0.4, 0.1), (0.45, 0.4, 0.15), (0.4, 0.35, 0.25)])
    after_first = [(0.4, 0.3, 0.3), (0.5, 0.3, 0.2), (0.45, 0.35, 0.2)]
    after_others = [(0.7, 0.2, 0.1), (0.1, 0.8, 0.1), (0.05, 0.05, 0.9), (0.15, 0.75, 0.1)]
    second = [draw.choice(after_first), *draw.sample(after_others, 2)]

    def best(width: int) -> Tensor:
        scores, _, tokens = best_extensions(torch.zeros(1, 1), floats([first]).log(), width)
        return best_extensions(scores, floats(second).log()[tokens[0]], width)[0].max().exp()

    return Question(
        "Greedy and beam search",
        "A model writes exactly two tokens. First it gives A, B and C the probabilities {first}. "
        "After A, after B and after C, it gives them {second}. What is the probability of the pair",
        Part("that greedy decoding finds?", best(1), "Take A, and then the likeliest after it."),
        Part("that a beam of two finds?", best(2), "Keep A and B. Take the best of six products."),
        first=first,
        second=second,
    )


def length_penalty(draw: Random) -> Question:
    short, long = draw.randint(3, 6), draw.randint(9, 15)
    log_p, strength = sorted(tenths(draw, 2, -60, -20), reverse=True), draw.choice([0.6, 1, 1.5])
    return Question(
        "The length penalty",
        "Beam search divides a translation's log-probability by ((5 + T) / 6)^[λ], where T is its "
        "length. Two translations of {short} and {long} tokens have the log-probabilities {log_p}.",
        Part(
            "With λ = {strength}, what is the longer one's score?",
            log_p[1] / ((5 + long) / 6) ** strength,
            "Put its length in for T.",
        ),
        Part(
            "At what λ do the two tie?",
            math.log(log_p[1] / log_p[0]) / math.log((5 + long) / (5 + short)),
            "Set the scores equal: λ = ln(log p_2 / log p_1) / ln((5 + T_2) / (5 + T_1)).",
        ),
        short=short,
        long=long,
        log_p=log_p,
        strength=strength,
    )


def cache(draw: Random) -> Question:
    blocks, d, T = draw.randint(2, 6), draw.choice([64, 128, 256]), draw.randint(10, 40)
    kept = MultiHeadAttention(d, 4).keys_values(torch.zeros(blocks, T, d))
    return Question(
        "The key–value cache",
        "A decoder of {blocks} blocks and width d = {d} runs for T = {T} steps, reading one more "
        "token at each.",
        Part(
            "How many numbers does the self-attention cache hold at the end?",
            kept.keys.numel() + kept.values.numel(),
            "A key and a value of width d, for each block and token.",
        ),
        Part(
            "With no cache, how many tokens would pass through the first block in all?",
            causal_mask(T, T).sum(),
            "1 + 2 + … + T.",
        ),
        blocks=blocks,
        d=d,
        T=T,
    )


def bleu(draw: Random) -> Question:
    reference = draw.choice(SENTENCES)
    words = reference.split()[: draw.randint(8, 10)]
    words[1] = words[draw.choice([2, 6])] = words[0]  # too many articles, for clipping to catch
    hypothesis = " ".join(words)
    return Question(
        "BLEU",
        "A test set has one sentence. Its reference is “{reference}”, and the translation is "
        "“{hypothesis}”.",
        Part(
            "What is the brevity penalty?",
            math.exp(1 - len(reference.split()) / len(words)),
            "exp(1 − r / c), where the reference has r words and the translation c.",
        ),
        Part(
            "What is the BLEU, from 0 to 100?",
            corpus_bleu([hypothesis], [reference]),
            "The geometric mean of the clipped precisions of 1- to 4-grams, times (a), times 100.",
        ),
        reference=reference,
        hypothesis=hypothesis,
    )


TEMPLATES: dict[int, tuple[Template, ...]] = {
    5: (projections, causal_lookup, heads, two_masks),
    6: (one_sinusoid, similarity, shift, counting),
    7: (shaw, buckets, alibi, rope),
    8: (parameters, norms, smoothing, schedule),
    9: (beam, length_penalty, cache, bleu),
}
