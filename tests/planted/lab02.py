FILL = "scores.masked_fill(~mask, lowest).softmax(dim=-1)"
LOWEST = "torch.finfo(scores.dtype).min"
SUM = "self.query_layer(query)[:, None, :] + prepared"
ROOT = "math.sqrt(prepared.shape[-1])"
STEP = "step_features, state, step_weights = self.decoder(word, state, memory)"
VECTOR = "self.vector = nn.Linear(num_units, 1, bias=False)"
KEY_LAYER = "self.key_layer = nn.Linear(key_size, num_units, bias=False)"
ZEROED = "; [w.data.zero_() for w in self.parameters()]"

WRONG = {
    "masked-softmax": [
        ("dim=-1", "dim=0", "runs over the queries"),
        ("return weights * mask", "return scores.softmax(-1)", "padding gets weight"),
        ("~mask", "mask", "inverted"),
        (LOWEST, "0.0", "exp(0) is 1"),
        (FILL, "scores.softmax(-1)", "do not sum to 1"),
        (LOWEST, "-1e9", "float16"),
        (LOWEST, "-1e4", "very low scores"),
        (LOWEST, "-math.inf", "no allowed position"),
        ("weights * mask", "weights", "no allowed position"),
        (FILL, "scores.exp() / (scores.exp() * mask).sum(-1, keepdim=True)", "overflow"),
        ("return weights * mask", "weights * mask", "`return` missing"),
        ("weights * mask", "weights.detach() * mask", "no gradient"),
    ],
    "soft-lookup": [
        ("weights[:, None, :]", "scores[:, None, :]", "raw scores"),
        ("masked_softmax(scores, mask)", "scores.softmax(-1)", "padding gets weight"),
        ("(weights[:, None, :] @ values)[:, 0]", "(weights[..., None] * values).mean(1)", "mean"),
        ("[:, 0]", "", "size 1 is left over"),
        ("[:, 0]", ".squeeze()", "size 1 is lost"),
        ("return context, weights", "return weights, context", "must be (context, weights)"),
        ("return context, weights", "return context", "expected 2 values"),
        ("@ values", "@ values.detach()", "gradient of `values`"),
    ],
    "additive-score": [
        ("torch.tanh(", "(", "tanh is missing"),
        (f"torch.tanh({SUM})", f"{SUM.replace('[', '.tanh()[')}.tanh()", "applied to each term"),
        (SUM, "prepared", "never look at the query"),
        (".squeeze(-1)", ".squeeze(-1).softmax(-1)", "raw scores"),
        ("[:, None, :]", "", "must match the size"),
        ("nn.Linear(num_units, 1, bias=False)", "torch.randn(num_units)", "is not learned"),
        ("self.key_layer(keys)", "self.key_layer(keys).detach()", "gradient of `key_layer"),
        (
            VECTOR,
            VECTOR + ZEROED,
            "all start at zero",
        ),
        (
            VECTOR,
            VECTOR + ZEROED.replace("zero_()", "fill_(1)"),
            "all start equal",
        ),
        (
            VECTOR,
            VECTOR + "; self.vector.weight.data *= 0; self.key_layer.weight.data *= 0",
            "U and v",
        ),
        (
            "nn.Linear(num_units, 1, bias=False)",
            "nn.Parameter(torch.empty(num_units))",
            "`self.vector` is never given",
        ),
        (
            "nn.Linear(num_units, 1, bias=False)",
            "nn.Parameter(torch.Tensor(num_units))",
            "`self.vector` is never given",
        ),
        (
            VECTOR,
            VECTOR + ".requires_grad_(False)",
            "never learn",
        ),
        ("self.query_layer(query)", "self.query_layer(query.detach())", "gradient of `query`"),
        ("nn.Linear(key_size,", "nn.LazyLinear(", "lazy layer"),
        ("nn.Linear(num_units, 1,", "nn.Linear(num_units, num_units,", "sizes of each layer"),
    ],
    "encoder": [
        ("lengths - 1 - positions, positions)", "*[source - 1 - positions] * 2)", "padding reach"),
        ("leftward[rows, mirrored]", "leftward", "reverse order"),
        ("lengths - 1 - positions", "positions", "reads from left to right"),
        ("self.leftward(", "self.rightward(", "never used"),
        ("rightward, leftward[rows, mirrored]", "leftward[rows, mirrored], rightward", "swapped"),
        ("dim=-1", "dim=1", "wrong shape"),
        ("lengths.to(embedded.device)", "lengths", "fail on a GPU"),
        ("source, device=embedded.device", "source", "fail on a GPU"),
        ("dim=-1)", "dim=-1).squeeze()", "batch of one"),
        (
            "lengths = lengths.to(embedded.device)[:, None]",
            "self.rightward(nn.utils.rnn.pack_padded_sequence(embedded, lengths, True, False)); "
            "lengths = lengths[:, None]",
            "fail on a GPU",
        ),
    ],
    "decoder-step": [
        ("torch.tanh(", "(", "lacks its tanh"),
        ("[:, 0,", "[:, -1,", "last position"),
        ("self.sizes.encoder :", ": self.sizes.encoder", "rightward half"),
        ("memory.mask", "torch.ones_like(memory.mask)", "padding gets weight"),
        ("dim=-1), state)", "dim=-1))", "not given the previous state"),
        ("[word, context]", "[word, 0 * context]", "never reaches the cell"),
        ("state = self.cell", "_ = self.cell", "old state"),
        ("readout(state,", "readout(state.detach(),", "gradient"),
        ("[:, 0,", "[:, 1,", "second position"),
        ("[word, context]", "[word, context.squeeze()]", "batch of one"),
        ("word), state, weights", "word), weights, state", "are swapped"),
        ("word), state, weights", "word), state.detach(), weights", "no gradient"),
        ("memory.mask", "~memory.mask", "inverted"),
    ],
    "translator": [
        ("positions < lengths", "positions <= lengths", "padding changes"),
        ("positions < lengths", "positions >= lengths", "inverted"),
        ("positions < lengths", "positions < 99 + lengths", "padding changes"),
        (STEP, STEP.replace(" state, s", " _, s"), "state that it was given"),
        ("features, weights = [], []", "features, weights, state = [], [], 0 * state", "in pieces"),
        ("(word, state, memory)", "(word, state.detach(), memory)", "gradient"),
        ("self.embed(tokens)", "self.embedding(tokens)", "parts are not joined"),
        ("torch.stack(features, 1)", "torch.stack(features)", "wrong order"),
        ("torch.stack(weights, 1) if need_weights else None", "None", "must return the weights"),
        ("lengths.to(source.device)", "lengths", "fail on a GPU"),
        ("self.decoder.start(annotations)", "self.decoder.start(annotations).float()", "float16"),
        (
            "memory, self.decoder.start(annotations)",
            "self.decoder.start(annotations), memory",
            "are swapped",
        ),
        ("arange(source.shape[1]", "arange(lengths.max()", "wider than its longest"),
        (
            "features, weights = [], []",
            "features, weights, batch = [], [], state.size(0)",
            "is a pair",
        ),
        (
            "self.decoder.start(annotations)",
            "self.decoder.bridge(annotations[:, 0].chunk(2, -1)[1]).tanh()",
            "is a pair",
        ),
        ("torch.stack(weights, 1) if", "torch.stack(weights, 2) if", "wrong order"),
    ],
    "lstm": [
        ("self.score(hidden", "self.score(cell", "query is the LSTM's cell"),
        ("self.readout(hidden", "self.readout(cell", "readout gets the LSTM's cell"),
        ("dim=-1), (hidden, cell))", "dim=-1), (hidden, 0 * cell))", "reset at every step"),
        ("word), (hidden, cell)", "word), (cell, hidden)", "swapped"),
        ("torch.zeros_like(hidden)", "hidden", "start at zero"),
        ("torch.zeros_like(hidden)", "torch.zeros(hidden.shape)", "fail on a GPU"),
        ("return hidden, torch.zeros_like(hidden)", "return hidden", "expected 2 values"),
        ("word), (hidden, cell)", "word), (hidden, state[1])", "old cell"),
    ],
    "scaled-dot": [
        (ROOT, "1", "not scaled"),
        (ROOT, "prepared.shape[-1]", "its square root"),
        (ROOT, "math.sqrt(query.shape[-1])", "not from the query's"),
        (ROOT, "math.sqrt(prepared.shape[1])", "sentence's length"),
        (
            KEY_LAYER,
            KEY_LAYER + ZEROED,
            "all start at zero",
        ),
        ("nn.Linear(key_size,", "nn.LazyLinear(", "lazy layer"),
    ],
}

RIGHT = {
    "masked-softmax": [
        [
            """scores = torch.where(mask, scores, -torch.inf)
            peak = scores.amax(-1, keepdim=True).clamp(min=-6e4).detach()
            powers = (scores - peak).exp()
            return powers / powers.sum(-1, keepdim=True).clamp(min=1e-4)"""
        ],
        [
            """weights = torch.zeros_like(scores)
            for row in range(len(scores)):
                if mask[row].any():
                    weights[row, mask[row]] = scores[row, mask[row]].softmax(0)
            return weights"""
        ],
        ["return scores.masked_fill_(~mask, -math.inf).softmax(1).nan_to_num()"],
    ],
    "soft-lookup": [
        ["w = masked_softmax(scores, mask); return [torch.einsum('bs,bsd->bd', w, values), w]"]
    ],
    "additive-score": [
        [
            """self.v = nn.Parameter(torch.randn(num_units))
            self.U = nn.Parameter(torch.randn(key_size, num_units))
            self.W = nn.Linear(query_size, num_units)""",
            "return keys @ self.U",
            "return ((prepared + self.W(query).unsqueeze(1)).tanh() * self.v).sum(2)",
        ]
    ],
    "encoder": [
        [
            """rows = []
            for words, n in zip(embedded, lengths.tolist()):
                back = self.leftward(words[None, :n].flip(1))[0][0].flip(0)
                rows.append(nn.functional.pad(back, (0, 0, 0, len(words) - n), value=7.0))
            return torch.cat([self.rightward(embedded)[0], torch.stack(rows)], 2)"""
        ],
        [
            """rnn, size = nn.utils.rnn, embedded.shape[1]
            def flip(x):
                return torch.stack([r.flip(0).roll(int(n), 0) for r, n in zip(x, lengths)])
            def run(network, x):
                states, _ = network(rnn.pack_padded_sequence(x, lengths, True, False))
                return rnn.pad_packed_sequence(states, True, total_length=size)[0]
            back = flip(run(self.leftward, flip(embedded)))
            return torch.cat([run(self.rightward, embedded), back], 2)"""
        ],
    ],
    "decoder-step": [
        [
            "return self.bridge(annotations.chunk(2, -1)[1])[:, 0].tanh()",
            """values, keys, mask = memory
            weights = masked_softmax(self.score(state, keys), mask)
            context = (weights.unsqueeze(-1) * values).sum(1)
            new = self.cell(torch.hstack([context, word]), state)
            return self.readout(new, context, word), new, weights""",
        ]
    ],
    "translator": [
        [
            """h = self.encoder(self.embed(source), lengths)
            mask = torch.zeros_like(source, dtype=torch.bool)
            for row, length in enumerate(lengths):
                mask[row, :length] = True
            return Memory(h, self.decoder.score.prepare(h), mask), self.decoder.start(h)""",
            """steps = []
            for i in range(tokens.shape[1]):
                out, state, alpha = self.decoder(self.embed(tokens[:, i]), state, memory)
                steps.append((out[:, None], alpha[:, None]))
            features, weights = (torch.cat(part, 1) for part in zip(*steps))
            return features, state, weights if need_weights else None""",
        ]
    ],
    "lstm": [
        [
            "h = Decoder.start(self, annotations); return [h, h.new_zeros(h.shape)]",
            """c, weights = soft_lookup(self.score(state[0], memory[1]), memory[0], memory[2])
            state = self.cell(torch.cat([c, word], 1), tuple(state))
            return self.readout(state[0], c, word), state, weights""",
        ]
    ],
    "scaled-dot": [
        [
            """self.k, self.q = nn.Linear(key_size, num_units), nn.Linear(query_size, num_units)
            self.scale = num_units**-0.5""",
            "return self.k(keys) * self.scale",
            "return torch.einsum('bu,bsu->bs', self.q(query), prepared)",
        ]
    ],
}
