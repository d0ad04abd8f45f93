SCALE = "math.sqrt(keys.shape[-1])"

WRONG = {
    "attention": [
        (
            "queries @ keys.mT / math.sqrt(keys.shape[-1])",
            "queries.div_(math.sqrt(keys.shape[-1])) @ keys.mT",
            "in place",
        ),
        (SCALE, "1", "not scaled"),
        (SCALE, "keys.shape[-1]", "its square root"),
        ("keys.shape[-1]", "keys.shape[2]", "number of keys"),
        ("keys.shape[-1]", "values.shape[-1]", "not of a value"),
        ("masked_softmax(scores, mask)", "scores.softmax(-1)", "mask is not used"),
        ("weights @ values", "scores @ values", "each times its weight"),
        ("weights @ values, weights", "weights, weights @ values", "are swapped"),
        ("weights @ values", "weights.detach() @ values", "gradient of `queries`"),
        ("(scores, mask)", "(scores, ~mask)", "inverted"),
        (
            "weights @ values",
            "nn.functional.scaled_dot_product_attention(queries, keys, values, mask)",
            "you call",
        ),
    ],
    "key-mask": [
        (" < ", " >= ", "inverted"),
        (" < ", " <= ", "too many"),
        ("[:, None, None, None]", "[:, None]", "axis of size 1 for `heads` and for `queries`"),
        (", device=lengths.device", "", "fail on a GPU"),
        ("[:, None, None, None]", "[:, None, None]", "needs an axis of size 1"),
    ],
    "causal-mask": [
        (" <= ", " > ", "inverted"),
        (" <= ", " < ", "its own position"),
        (" <= ", " >= ", "sees the future"),
        ("[num_keys - num_queries :,", "[:num_queries,", "last positions"),
        (", device=device", "", "fail on a GPU"),
    ],
    "split-heads": [
        ("length, num_heads, -1).transpose(1, 2)", "num_heads, length, -1)", "mixes up the tokens"),
        ("num_heads, -1).transpose(1, 2)", "-1, num_heads).permute(0, 3, 1, 2)", "scattered"),
        (".transpose(1, 2)", "", "wrong order"),
        ("x.reshape", "x.detach().reshape", "no gradient"),
        (
            "x.reshape(batch, length, num_heads, -1).transpose(1, 2)",
            "torch.stack(x.split(num_heads, -1), 1)",
            "pieces of size `num_heads`",
        ),
    ],
    "join-heads": [
        ("transpose(1, 2).flatten(2)", "reshape(len(x), x.shape[2], -1)", "mixes up the tokens"),
        ("transpose(1, 2)", "permute(0, 2, 3, 1)", "interleaved"),
        ("x.transpose", "x.data.transpose", "no gradient"),
    ],
    "multi-head": [
        ("self.output(join_heads(context))", "join_heads(context)", "never go through"),
        ("self.key(source)", "self.query(source)", "the keys `self.key(source)`"),
        ("self.value(source)", "source", "the values must be"),
        ("self.key(source)", "self.key(x)", "ignore `source`"),
        ("return self.output", "return x + self.output", "the layer does not"),
        (
            "self.output(join_heads(context)), weights",
            "weights, self.output(join_heads(context))",
            "are swapped",
        ),
        ("self.key(source)", "self.key(source.detach())", "gradient of `source`"),
        ("values, mask)", "values, ~mask)", "inverted"),
        (
            "self.output(join_heads(context))",
            "nn.MultiheadAttention(12, 2)(x, x, x)[0]",
            "you call",
        ),
        ("self.value(source)", "self.value(x)", "values come from `x`"),
        (
            "self.query(x)",
            "self.query(x) / math.sqrt(x.shape[-1] // self.num_heads)",
            "scaled twice",
        ),
    ],
    "copy-weights": [
        ("mine.query, mine.key", "mine.key, mine.query", "query weight"),
        ("copy_(weight)", "copy_(weight.T)", "transposed"),
        ("layer.bias.copy_(bias)", "pass", "query bias"),
        ("layer.weight.copy_(weight)", "layer.weight.data = weight", "share memory"),
        ("layer.weight.copy_(weight)", "weight.copy_(layer.weight)", "overwrote `theirs`"),
        ("mine.output)", "mine.output, mine.width)", "`num_heads`, `query`"),
    ],
}

RIGHT = {
    "attention": [
        [
            """scores = torch.einsum("bhqd,bhkd->bhqk", queries * queries.size(-1) ** -0.5, keys)
            weights = masked_softmax(scores, mask)
            return torch.einsum("bhqk,bhkv->bhqv", weights, values), weights"""
        ]
    ],
    "key-mask": [
        ["return (lengths.unsqueeze(1) > torch.arange(num_keys).to(lengths.device))[:, None, None]"]
    ],
    "causal-mask": [
        ["return torch.ones(num_queries, num_keys, device=device).tril(num_keys - num_queries) > 0"]
    ],
    "split-heads": [["return torch.stack(x.chunk(num_heads, dim=-1), dim=1)"]],
    "join-heads": [["return x.permute(0, 2, 1, 3).contiguous().view(x.size(0), x.size(2), -1)"]],
    "multi-head": [
        [
            """parts = self.query(x), self.key(source), self.value(source)
            c, a = attention(*[split_heads(part, self.num_heads) for part in parts], mask)
            return self.output(join_heads(c)), a"""
        ]
    ],
    "copy-weights": [
        [
            """n = mine.num_heads * theirs.head_dim
            for i, layer in enumerate([mine.query, mine.key, mine.value]):
                layer.weight = nn.Parameter(theirs.in_proj_weight[i * n : (i + 1) * n].clone())
                layer.bias = nn.Parameter(theirs.in_proj_bias[i * n : (i + 1) * n].clone())
            mine.output.load_state_dict(theirs.out_proj.state_dict())"""
        ]
    ],
}
