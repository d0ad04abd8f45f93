DOT = "(prepared @ query[:, :, None])[:, :, 0]"
WINDOW = "mask & (distance.abs() <= self.radius)"
DAMPED = "weights * torch.exp(-(distance**2) / (2 * sigma**2))"

WRONG = {
    "dot-score": [
        (DOT, f"{DOT} / query.shape[1] ** 0.5", "not scaled"),
        (DOT, "(prepared * query[:, None]).mean(-1)", "sum them"),
        ("[:, :, 0]", ".squeeze()", "axis of size 1 is lost"),
        ("prepared @", "prepared.detach() @", "gradient of `keys`"),
    ],
    "general-score": [
        ("self.key_layer(keys)", "self.key_layer(keys).tanh()", "no tanh"),
        ("(key_size, query_size,", "(key_size, key_size,", "wrong parameters"),
        (
            "nn.Linear(key_size, query_size, bias=False)",
            "nn.Parameter(torch.empty(query_size, key_size))",
            "never given values",
        ),
        ("nn.Linear(key_size,", "nn.LazyLinear(", "lazy layer"),
    ],
    "concat-score": [
        ("asked[:, None, :] + prepared", "prepared.add_(asked[:, None, :])", "in place"),
        ("torch.tanh(", "(", "tanh is missing"),
        ("[:, self.query_size :]", "[:, : keys.shape[-1]]", "first columns"),
        ("weight[:, self.query_size :]", "weight.data[:, self.query_size :]", "gradient"),
        ("keys @ self.hidden.weight[:, self.query_size :].T", "keys", "their columns of W"),
    ],
    "local-m": [
        (
            "return masked_softmax(scores, mask & (distance.abs() <= self.radius))",
            "mask &= distance.abs() <= self.radius; return masked_softmax(scores, mask)",
            "in place",
        ),
        (" <= ", " < ", "too narrow"),
        ("mask & ", "", "padding inside"),
        ("distance.abs()", "distance", "no left edge"),
        (f"scores, {WINDOW})", f"scores, mask) * ({WINDOW})", "after the softmax"),
        (", device=scores.device", "", "fail on a GPU"),
        ("step[:, None]", "step[0]", "Each has its own"),
        ("(scores, mask &", "(scores.detach(), mask &", "no gradient"),
        ("mask &", "~mask &", "inverted"),
        (
            f"return masked_softmax(scores, {WINDOW})",
            "near = torch.zeros_like(mask); "
            "[row[i - self.radius : i + self.radius + 1].fill_(1) for row, i in zip(near, step)]; "
            "return masked_softmax(scores, mask & near)",
            "negative index",
        ),
    ],
    "local-p": [
        (" <= ", " < ", "too narrow"),
        ("mask.sum(dim=1, keepdim=True)", "mask.shape[1]", "padded width"),
        ("- centre", "- centre.round()", "rounded"),
        ("- centre", "- centre.detach()", "no gradient"),
        (DAMPED, f"nn.functional.normalize({DAMPED}, p=1)", "normalised again"),
        (DAMPED, "weights", "Gaussian is missing"),
        ("self.radius / 2", "self.radius", "half of the radius"),
        ("self.radius / 2", "self.radius // 2", "rounded down"),
        (WINDOW, "mask", "whole sentence"),
        ("- centre", "- centre.squeeze()[:, None]", "batch of one"),
        ("(2 * sigma**2)", "2 * sigma**2", "brackets"),
        ("torch.tanh(", "(", "tanh is missing"),
    ],
    "attentional-vector": [
        ("torch.tanh(", "(", "tanh is missing"),
        ("[context, hidden]", "[hidden, context]", "comes first"),
        ("[context, hidden]", "[context.detach(), hidden]", "gradient of `context`"),
    ],
    "decoder-step": [
        ("word, state.attentional]", "word, 0 * word]", "never reaches"),
        ("[word, state.attentional]", "[state.attentional, word]", "word comes first"),
        (
            "(hidden, memory.keys), memory.mask, hidden",
            "(state.hidden, memory.keys), memory.mask, state.hidden",
            "previous state",
        ),
        ("hidden, state.step)", "hidden, state.step + 1)", "old `step`"),
        ("@ memory.annotations", "@ memory.keys", "weighted sum"),
        ("state.step + 1", "state.step", "one greater"),
        ("state.step + 1", "state.step.add_(1)", "changed the caller"),
        ("[:, 0]", ".squeeze()", "batch of one"),
        (
            "State(hidden, self.attentional(context, hidden),",
            "State(self.attentional(context, hidden), hidden,",
            "are swapped",
        ),
        (
            "word, state.attentional",
            "word, state.attentional.detach()",
            "gradient of `state.attentional`",
        ),
        ("context = (", "weights = weights / weights.sum(1, True); context = (", "you normalise"),
        ("(context, hidden)", "(hidden, context)", "context first"),
    ],
    "translator": [
        ("lengths - 1", "-1", "after the padding"),
        (
            "features, weights = [], []",
            "features, weights, state = [], [], state._replace(step=0 * state.step)",
            "in pieces",
        ),
        ("source.new_zeros(batch)", "source.new_ones(batch)", "first `step` is 0"),
        ("annotations.new_zeros", "torch.zeros", "fail on a GPU"),
        ("source.new_zeros(batch)", "source.new_zeros(1)", "`batch` axis must have size"),
        ("source.new_zeros(batch)", "0", "must be a tensor"),
        ("batch, self.sizes.embedding", "batch, self.sizes.state", "`embedding` axis"),
        ("self.decoder.score.prepare(annotations)", "annotations", "depend on `self.decoder.score"),
        (
            "memory, State(hidden, attentional, source.new_zeros(batch))",
            "State(hidden, attentional, source.new_zeros(batch)), memory",
            "are swapped",
        ),
        ("source.new_zeros(batch)", "annotations.new_zeros(batch)", "whole numbers"),
    ],
}

RIGHT = {
    "dot-score": [['return torch.einsum("bd,bsd->bs", query, prepared)']],
    "general-score": [
        ["self.W = nn.Parameter(torch.randn(key_size, query_size))", "return keys @ self.W"]
    ],
    "concat-score": [
        [
            "return self.hidden(nn.functional.pad(keys, (self.query_size, 0)))",
            """rest = self.hidden.in_features - self.query_size
            asked = self.hidden(nn.functional.pad(query, (0, rest))).unsqueeze(1)
            return self.vector((asked + prepared).tanh()).squeeze(2)""",
        ]
    ],
    "local-m": [
        [
            """j, i = torch.arange(mask.size(1)).to(step), step.unsqueeze(1)
            return masked_softmax(scores, (j >= i - self.radius) & (j <= i + self.radius) & mask)"""
        ]
    ],
    "local-p": [
        [
            """p = mask.sum(1) * self.vector(self.hidden(query).tanh()).squeeze(1).sigmoid()
            z = (torch.arange(mask.size(1), device=p.device)[None] - p[:, None]) / self.radius
            return masked_softmax(scores, mask & (z.abs() <= 1)) * (-2 * z * z).exp()"""
        ]
    ],
    "attentional-vector": [["return self.combine(torch.hstack((context, hidden))).tanh()"]],
    "decoder-step": [
        [
            """s, t, i = state
            s = self.cell(torch.cat((word, t), 1), s)
            a = self.window(self.score(s, memory.keys), memory.mask, s, i)
            c = (a.unsqueeze(-1) * memory.annotations).sum(1)
            return State(s, self.attentional(c, s), i + 1), a"""
        ]
    ],
    "translator": [
        [
            """h = self.encoder(self.embed(source))[0]
            mask = padding_mask(lengths, source.size(1), source.device)
            last = torch.stack([row[n - 1] for row, n in zip(h, lengths.tolist())])
            t = torch.zeros(len(h), self.sizes.embedding).to(h)
            step = torch.zeros(len(h), dtype=torch.long, device=h.device)
            return Memory(h, self.decoder.score.prepare(h), mask), State(last, t, step)""",
            """rows = []
            for i in range(tokens.size(1)):
                state, a = self.decoder(self.embed(tokens[:, i]), state, memory)
                rows.append((state.attentional, a))
            features, weights = (torch.stack(column, 1) for column in zip(*rows))
            return features, state, weights if need_weights else None""",
        ]
    ],
}
