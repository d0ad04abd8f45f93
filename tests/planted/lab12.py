STRIP = "queries[:, :, i : i + size]\n"

WRONG = {
    "absorb": [
        ("shrink * total", "total", "old `total` must shrink"),
        ("shrink * weighted", "weighted", "old `weighted` must shrink"),
        ("(peak - new_peak)", "(new_peak - peak)", "the old sum grows"),
        ("maximum(peak, ", "maximum(peak - 99, ", "old peak counts too"),
        ("(scores - new_peak).exp()", "scores.exp() / new_peak.exp()", "overflow"),
        ("return new_peak, total", "return total, new_peak", "swapped"),
        ("shrink * weighted", "weighted.mul_(shrink)", "in place"),
    ],
    "tile-scores": [
        (" / math.sqrt(keys.shape[-1])", "", "divided by √d"),
        ("columns > rows", "columns >= rows", "its own key"),
        ("rows = first_query", "rows = first_key", "where the tile is"),
        ("-math.inf", "0", "still gets weight"),
        ("queries.shape[2], device=keys.device", "queries.shape[2]", "fail on a GPU"),
    ],
    "forward": [
        ("weighted / total", "weighted", "divide `weighted`"),
        ("peak + total.log()", "total.log()", "Add the peak"),
        ("range(0, i + 1, size)", "range(0, i, size)", "on the diagonal"),
        (STRIP, f"{STRIP}        strip @ keys.mT\n", "a table of [6, 17]"),
    ],
    "tile-gradients": [
        ("(scores - log_total).exp()", "scores.softmax(-1)", "one tile's softmax"),
        (" - average", "", "second term"),
        (" / math.sqrt(keys.shape[-1])", "", "divided by √d"),
    ],
    "backward": [
        ("+= to_k", "= to_k", "add each tile's share"),
        ("+= to_q", "= to_q", "add each tile's share"),
        ("return to_queries, to_keys", "return to_keys, to_queries", "swapped"),
        ("        rows = slice", "        queries @ keys.mT\n        rows = slice", "[17, 17]"),
    ],
    "grouped": [
        ("(keys.shape[1], -1))", "(-1, keys.shape[1])).transpose(1, 2)", "its own group"),
        (" / math.sqrt(keys.shape[-1])", "", "divided by √d"),
        (
            "    stacked =",
            "    n = queries.shape[1] // keys.shape[1]\n"
            "    keys, values = keys.repeat_interleave(n, 1), values.repeat_interleave(n, 1)\n"
            "    stacked =",
            "copy the cache",
        ),
    ],
    "rolling-cache": [
        ("cache[:, :, : position + 1]", "cache", "nothing has been written"),
        ("position % cache.shape[2]", "min(position, cache.shape[2] - 1)", "belongs in slot 0"),
        ("    cache[:, :, position", "    cache = cache.clone()\n    cache[:, :, position", "copy"),
    ],
}

RIGHT = {
    "absorb": [
        [
            """top = torch.cat([peak, scores], -1).max(-1, keepdim=True).values
            old, new = torch.exp(peak - top), torch.exp(scores - top)
            mixed = torch.einsum("bhqk,bhkv->bhqv", new, values)
            return top, total * old + new.sum(-1)[..., None], weighted * old + mixed"""
        ]
    ],
    "tile-scores": [
        [
            """s = torch.einsum("bhqd,bhkd->bhqk", queries, keys) * keys.shape[-1] ** -0.5
            seen = torch.ones_like(s, dtype=torch.bool).tril(first_query - first_key)
            return s.where(seen, float("-inf"))"""
        ]
    ],
    "forward": [
        [
            """context, log_total = torch.empty_like(values), torch.empty_like(values[..., :1])
            for a, q in enumerate(queries.split(size, 2)):
                rows = slice(a * size, a * size + size)
                zero = torch.zeros_like(log_total[:, :, rows])
                seen = zero + torch.finfo(q.dtype).min, zero, torch.zeros_like(context[:, :, rows])
                for b, (k, v) in enumerate(zip(keys.split(size, 2), values.split(size, 2))):
                    seen = absorb(*seen, tile_scores(q, k, a * size, b * size), v)
                context[:, :, rows] = seen[2] / seen[1]
                log_total[:, :, rows] = seen[0] + seen[1].log()
            return context, log_total"""
        ]
    ],
    "tile-gradients": [
        [
            """a = torch.exp(scores - log_total)
            ahead = values[:, :, None] - context[:, :, :, None]
            s = a * (gradient[:, :, :, None] * ahead).sum(-1) * queries.shape[-1] ** -0.5
            return s @ keys, s.transpose(2, 3) @ queries, a.transpose(2, 3) @ gradient"""
        ]
    ],
    "backward": [
        [
            """sums = [x * 0 for x in (queries, keys, values)]
            for j in range(0, keys.shape[2], size):
                k, v = keys[:, :, j : j + size], values[:, :, j : j + size]
                for i in range(j, keys.shape[2], size):
                    q, *rest = (
                        x[:, :, i : i + size] for x in (queries, context, log_total, gradient)
                    )
                    shares = tile_gradients(tile_scores(q, k, i, j), q, k, v, *rest)
                    for total, share, first in zip(sums, shares, (i, j, j)):
                        total[:, :, first : first + size] += share
            return sums"""
        ]
    ],
    "grouped": [
        [
            """each, found = queries.shape[1] // keys.shape[1], []
            for h in range(queries.shape[1]):
                scores = torch.einsum("bd,bsd->bs", queries[:, h], keys[:, h // each])
                weights = (scores / queries.shape[-1] ** 0.5).softmax(1)
                found.append(torch.einsum("bs,bsv->bv", weights, values[:, h // each]))
            return torch.stack(found, 1)"""
        ]
    ],
    "rolling-cache": [
        [
            """slots = cache.size(2)
            cache.select(2, position % slots).copy_(new)
            return cache if position >= slots else cache.narrow(2, 0, position + 1)"""
        ]
    ],
}
