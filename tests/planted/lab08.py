MASK = "causal_mask(queries.shape[2], keys.shape[2], queries.device)"
DRAW = "generator.choices(range(n), k=n)"

WRONG = {
    "cache": [
        ("cache is not None", "False", "the old keys"),
        ("[cache[1], values]", "[values, cache[1]]", "the old values"),
        (MASK, f"{MASK} | True", "future leaks"),
        (MASK, f"{MASK}.tril()", "first positions"),
        (", queries.device", "", "fail on a GPU"),
        ("mask = causal_mask", "mask = ~causal_mask", "causal mask is inverted"),
        ("context, (keys, values)", "(keys, values), context", "are swapped"),
        ("context, (keys, values)", "context, cache", "is None"),
    ],
    "extend": [
        ("scores[:, None] + ", "", "not added"),
        ("min(beam_size, len(totals))", "beam_size", "fewer extensions"),
        ("// log_probs.shape[1]", "// len(scores)", "a parent is"),
        (
            "places // log_probs.shape[1], places % log_probs.shape[1]",
            "places % log_probs.shape[1], places // log_probs.shape[1]",
            "are swapped",
        ),
    ],
    "reorder": [
        ("values[parents]", "values", "old values"),
        ("keys[parents]", "keys[parents.sort().values]", "old keys"),
        (
            "return [(keys[parents], values[parents]) for keys, values in caches]",
            "caches[:] = [(k[parents], v[parents]) for k, v in caches]; return caches",
            "a new list",
        ),
    ],
    "beam-search": [
        ("parents[going])", "torch.zeros_like(parents[going]))", "caches follow"),
        ("reorder(caches, parents[going])", "caches", "Reorder the caches"),
        ("** penalty", "** 0", "penalty is not applied"),
        ("max(finished)[1]", "finished[0][1]", "first sentence to finish"),
        ("max(finished)[1]", "[start] + max(finished)[1]", "start token"),
        ("(5 + length)", "(4 + length)", "T includes the end token"),
        ("going = tokens != end", "going = tokens >= 0", "must leave the beam"),
        ("log_probs, beam_size)", "log_probs, beam_size - len(finished))", "full `beam_size`"),
        ("((5 + length) / 6)", "length", "with a penalty"),
        ("max(finished)[1]", "max(finished)", "without its score"),
        ("max(finished)", "min(finished)", "the worst"),
        (" or length == max_length", "", "all count as finished"),
    ],
    "matches": [
        ("- k + 1", "- k", "n − k + 1"),
        (
            "sum((ours & theirs).values())",
            "sum(n for g, n in ours.items() if g in theirs)",
            "as often as the reference",
        ),
        ("sum(ours.values())", "len(translation) - k + 1", "no k-grams"),
        ("tuple(words", '"".join(words', "as a tuple"),
        (
            "sum((ours & theirs).values()), sum(ours.values())",
            "sum(ours.values()), sum((ours & theirs).values())",
            "are swapped",
        ),
        ("sum(ours.values())", "len(ours)", "repeats included"),
    ],
    "bleu": [
        ("100 * ", "", "0 to 100"),
        ("min(1, math.exp(1 - r / c))", "1", "penalty is missing"),
        ("min(1, math.exp(1 - r / c))", "math.exp(1 - r / c)", "at most 1"),
        ("matched == 0", "False", "return 0"),
        (
            "matched == 0:\n            return 0.0\n        product *= matched / total",
            "total == 0:\n            return 0.0\n"
            "        product *= math.exp(math.log(matched / total))",
            "return 0",
        ),
        ("range(1, 5)", "range(1, 4)", "p₄ is left out"),
        ("(1 / 4)", "1 / 4", "a quarter"),
    ],
    "bootstrap": [
        ("choices(range(n)", "choices(range(1, n)", "never drawn"),
        ("random.Random(seed)", "random.Random(0)", "two seeds"),
        (DRAW, "generator.sample(range(n), n)", "with replacement"),
        (DRAW, "random.Random(seed).choices(range(n), k=n)", "same draw"),
        ("Random(seed)", "Random()", "two results"),
        ("metric(a, wanted)", "metric(a, references)", "its own reference"),
        ("metric(b, wanted)", "metric(second, references)", "not paired"),
        ("metric(a, wanted) - metric(b,", "metric(b, wanted) - metric(a,", "from the first's"),
        (
            "metric(a, wanted) - metric(b, wanted)",
            "abs(metric(a, wanted) - metric(b, wanted))",
            "keep the sign",
        ),
    ],
}

RIGHT = {
    "cache": [
        [
            """k, v = cache or (keys[:, :, :0], values[:, :, :0])
            k, v = torch.cat((k, keys), -2), torch.cat((v, values), -2)
            mask = causal_mask(k.size(2), k.size(2), k.device)[-queries.size(2) :]
            return dot_product_attention(queries, k, v, mask)[0], [k, v]"""
        ]
    ],
    "extend": [
        [
            """totals, order = (log_probs + scores.unsqueeze(1)).view(-1).sort(descending=True)
            return totals[:beam_size], *torch.unravel_index(order[:beam_size], log_probs.shape)"""
        ]
    ],
    "reorder": [["return [tuple(x.index_select(0, parents) for x in pair) for pair in caches]"]],
    "beam-search": [
        [
            """rows, scores, caches, done = torch.tensor([[start]]), torch.zeros(1), [], []
            while len(rows) and rows.size(1) <= max_length:
                log_probs, caches = step(rows[:, -1], caches)
                scores, parents, tokens = extend(scores, log_probs, beam_size)
                rows, over = torch.cat([rows[parents], tokens[:, None]], 1), tokens == end
                done += zip(scores[over], rows[over, 1:])
                rows, scores, caches = rows[~over], scores[~over], reorder(caches, parents[~over])
            done += zip(scores, rows[:, 1:])
            return max(done, key=lambda x: x[0] * (6 / (5 + len(x[1]))) ** penalty)[1].tolist()"""
        ]
    ],
    "matches": [
        [
            """a, b = (list(zip(*[x[i:] for i in range(k)])) for x in (translation, reference))
            return [sum(min(a.count(g), b.count(g)) for g in set(a)), len(a)]"""
        ]
    ],
    "bleu": [
        [
            """pairs = list(zip(translations, references))
            counts = torch.tensor([[matches(*p, k) for k in (1, 2, 3, 4)] for p in pairs]).sum(0)
            if not counts.all():
                return 0
            ratio = sum(len(r) for _, r in pairs) / sum(len(t) for t, _ in pairs)
            return 100 * ((counts[:, 0] / counts[:, 1]).log().mean() + min(0, 1 - ratio)).exp()"""
        ]
    ],
    "bootstrap": [
        [
            """rng, rows = random.Random(seed), list(zip(first, second, references))
            draws = [list(zip(*[rng.choice(rows) for _ in rows])) for _ in range(rounds)]
            return [metric(a, r) - metric(b, r) for a, b, r in draws]"""
        ]
    ],
}
