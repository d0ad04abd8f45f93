# Written by `make labs` from solutions/12-long-sequences.ipynb. Edit that notebook, not this file.
# ruff: noqa
# mypy: ignore-errors
# fmt: off


# exercise: absorb
def absorb(peak, total, weighted, scores, values):
    """peak, total: [batch, heads, queries, 1]. weighted: [batch, heads, queries, value].
    scores: [batch, heads, queries, keys]. values: [batch, heads, keys, value].
    Returns (peak, total, weighted)."""
    new_peak = torch.maximum(peak, scores.amax(-1, keepdim=True))
    shrink, terms = (peak - new_peak).exp(), (scores - new_peak).exp()
    total = shrink * total + terms.sum(-1, keepdim=True)
    return new_peak, total, shrink * weighted + terms @ values


# exercise: tile-scores
def tile_scores(queries, keys, first_query, first_key):
    """queries: [batch, heads, queries, head]. keys: [batch, heads, keys, head].
    Returns [batch, heads, queries, keys]."""
    scores = queries @ keys.mT / math.sqrt(keys.shape[-1])
    rows = first_query + torch.arange(queries.shape[2], device=keys.device)
    columns = first_key + torch.arange(keys.shape[2], device=keys.device)
    return scores.masked_fill(columns > rows[:, None], -math.inf)


# exercise: forward
def tiled_forward(queries, keys, values, size):
    """queries, keys: [batch, heads, length, head]. values: [batch, heads, length, value].
    Returns (context [batch, heads, length, value], log_total [batch, heads, length, 1])."""
    contexts, log_totals = [], []
    for i in range(0, queries.shape[2], size):
        strip = queries[:, :, i : i + size]
        peak = torch.full_like(strip[..., :1], -math.inf)
        total, weighted = torch.zeros_like(peak), torch.zeros_like(values[:, :, i : i + size])
        for j in range(0, i + 1, size):
            scores = tile_scores(strip, keys[:, :, j : j + size], i, j)
            tile_values = values[:, :, j : j + size]
            peak, total, weighted = absorb(peak, total, weighted, scores, tile_values)
        contexts.append(weighted / total)
        log_totals.append(peak + total.log())
    return torch.cat(contexts, 2), torch.cat(log_totals, 2)


# exercise: tile-gradients
def tile_gradients(scores, queries, keys, values, context, log_total, gradient):
    """scores: one tile, from `tile_scores`. keys, values: those of its columns.
    queries, context, log_total, gradient: those of its rows.
    Returns (to_queries, to_keys, to_values), with the shapes of queries, keys and values."""
    weights = (scores - log_total).exp()
    average = (gradient * context).sum(-1, keepdim=True)
    to_scores = weights * (gradient @ values.mT - average) / math.sqrt(keys.shape[-1])
    return to_scores @ keys, to_scores.mT @ queries, weights.mT @ gradient


# exercise: backward
def tiled_backward(queries, keys, values, context, log_total, gradient, size):
    """The first three are as in `tiled_forward`, and the next two are its results.
    gradient: the shape of context. Returns (to_queries, to_keys, to_values)."""
    to_queries, to_keys, to_values = (torch.zeros_like(x) for x in (queries, keys, values))
    for i in range(0, queries.shape[2], size):
        rows = slice(i, i + size)
        q, of_rows = queries[:, :, rows], [x[:, :, rows] for x in (context, log_total, gradient)]
        for j in range(0, i + 1, size):
            columns = slice(j, j + size)
            k, v = keys[:, :, columns], values[:, :, columns]
            to_q, to_k, to_v = tile_gradients(tile_scores(q, k, i, j), q, k, v, *of_rows)
            to_queries[:, :, rows] += to_q
            to_keys[:, :, columns] += to_k
            to_values[:, :, columns] += to_v
    return to_queries, to_keys, to_values


# exercise: grouped
def grouped_lookup(queries, keys, values):
    """queries: [batch, heads, head]. keys: [batch, groups, slots, head].
    values: [batch, groups, slots, value]. Returns [batch, heads, value]."""
    stacked = queries.unflatten(1, (keys.shape[1], -1))
    weights = (stacked @ keys.mT / math.sqrt(keys.shape[-1])).softmax(-1)
    return (weights @ values).flatten(1, 2)


# exercise: rolling-cache
def roll_in(cache, new, position):
    """cache: [batch, groups, slots, head]. new: [batch, groups, head], a key or a value.
    Returns [batch, groups, slots in use, head]."""
    cache[:, :, position % cache.shape[2]] = new
    return cache[:, :, : position + 1]
